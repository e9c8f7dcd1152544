import pytest

from mtfarm.core.documents.formats import open_document

XLIFF_1 = (
    '<xliff version="1.2"><file><body><trans-unit id="1">{}</trans-unit></body></file></xliff>'
)
XLIFF_2 = (
    '<xliff version="2.0" srcLang="en"><file><unit id="1"><originalData><data id="a">&lt;b></data>'
    '<data id="b">&lt;/b></data></originalData><segment>{}</segment></unit></file></xliff>'
)


def read(source, form=XLIFF_1):
    data = form.format(f"<source>{source}</source>").encode()
    return open_document("app.xlf", data, "xliff", ("en", "de"), None)


@pytest.mark.parametrize(
    ("start", "end", "form"),
    [
        ('<x id="START_LINK_1" ctype="x-a"/>', '<x id="CLOSE_LINK" ctype="x-a"/>', XLIFF_1),
        ('<x id="1" equiv-text="&lt;a href=b>"/>', '<x id="2" equiv-text="&lt;/a>"/>', XLIFF_1),
        ('<bx id="1"/>', '<ex id="1"/>', XLIFF_1),
        ('<bx id="1"/>', '<ex id="2"/>', XLIFF_1),
        ('<bpt id="1" rid="5">{b</bpt>', '<ept id="2" rid="5">}</ept>', XLIFF_1),
        ('<it id="1" pos="open">b</it>', '<it id="2" pos="close">/b</it>', XLIFF_1),
        ('<ph id="1">&lt;b>&lt;i></ph>', '<ph id="2">&lt;/i>&lt;/b></ph>', XLIFF_1),
        ('<sc id="1"/>', '<ec startRef="1"/>', XLIFF_2),
        ('<ph id="1" dataRef="a"/>', '<ph id="2" dataRef="b"/>', XLIFF_2),
    ],
)
def test_a_start_and_an_end_are_a_pair_that_may_move(start, end, form):
    document = read(f'A {start}red{end} <ph id="9"/> car', form)
    assert document.lines == ["A <g1>red</g1> <x2/> car"]
    assert f'<ph id="9"/> coche {start}rojo{end}<' in (
        document.render(["Un <x2/> coche <g1>rojo</g1>"]).decode()
    )


def test_pairs_of_one_element_nest():
    start, end = '<x id="START_TAG_SPAN{}"/>', '<x id="CLOSE_TAG_SPAN"/>'
    source = f"{start.format('_1')}A {start.format('')}red{end} car{end}"
    assert read(source).lines == ["<g1>A <g2>red</g2> car</g1>"]


def test_a_placeholder_that_looks_like_a_start_tag_may_move():
    one, other = '<ph id="1">&lt;file></ph>', '<ph id="2">&lt;folder></ph>'
    output = read(f"Copy {one} to {other}").render(["In <x2/> <x1/> kopieren"])
    assert f"In {other} {one} kopieren" in output.decode()
