"""The report, in Chromium."""

import subprocess
import sys

import pytest
import sacrebleu
from playwright.sync_api import expect

MARKUP = "</script><script>document.title='run'</script><!-- <img src=x onerror=alert(1)> $data"


@pytest.fixture
def opened(page, tmp_path):
    def opened(evaluation):
        evaluation.save(path := tmp_path / "report.html")
        page.goto(path.as_uri())
        return page

    problems = []
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.endswith("report.html") or problems.append(request)
    )
    yield opened
    assert not problems


def test_scores_and_sentences_can_be_read_searched_and_sorted(warm, write, opened):
    sources = [f"Satz {n}" for n in range(118)] + ["Ein großer Hund", MARKUP]
    references = [f"Sentence {n}" for n in range(118)] + ["A big dog", MARKUP]
    files = (write(name, "\n".join(lines)) for name, lines in [("de", sources), ("en", references)])
    corpus = warm.add_corpus(*files, langs=("de", "en"))
    worse = [*references[:118], "A small dog", MARKUP]
    systems = [
        warm.add_outputs({corpus: write("out", "\n".join(lines))}, name=name)
        for name, lines in [(MARKUP, worse), ("better", ["Wrong", *references[1:]])]
    ]
    page = opened(
        evaluation := warm.evaluate(systems, corpus, metrics=("chrf", "wer"), name=MARKUP)
    )
    assert page.title() == MARKUP
    for n, row in enumerate(evaluation.rows(), 1):
        expect(page.locator("#scores tr").nth(n)).to_contain_text(
            f"{row['chrf']:.2f} ± {row['chrf_margin']:.2f}"
        )
    rows = page.locator("#sentences tbody tr")
    expect(rows).to_have_count(50)
    page.click("#more")
    expect(rows).to_have_count(100)

    page.select_option("#order", "gain")
    gain = 100 - sacrebleu.sentence_chrf("A small dog", ["A big dog"]).score
    expect(rows.first.locator("td").last).to_have_text(f"+{gain:.1f}")
    expect(rows.first.locator("mark")).to_have_text(["small", "big"])
    page.select_option("#order", "loss")
    expect(rows.first).to_contain_text("Wrong")
    page.select_option("#order", "faults")
    expect(rows.first.locator(".fault")).to_have_text("Fault: A number differs: 0")
    expect(rows.filter(has_text="Sentence 5")).to_have_count(0)
    page.select_option("#order", "line")
    page.fill("#search", "GROßER")
    expect(rows).to_have_count(1)
    page.fill("#search", "<img")
    expect(rows.locator("td div:not(.reason)")).to_have_text([MARKUP] * 4)
    assert page.locator("img").count() == 0


def test_curves_and_jobs_show_what_ran_and_what_was_cached(trained, opened):
    toy, dev = trained.get("toy"), trained.get("dev")
    home = trained._session.settings.home
    script = "tuned = f.tune(f.train_phrase(f.get('train')), f.get('dev'), name='tuned');"
    script += "f.evaluate([f.get('toy'), tuned], f.get('dev'), name='both').wait()"
    subprocess.run(
        [sys.executable, "-c", f"import mtfarm; f = mtfarm.connect({str(home)!r}); {script}"],
        check=True,
    )
    page = opened(trained.get("both"))
    expect(page.locator("figcaption")).to_have_count(2)
    expect(page.locator("figure", has_text="toy").locator("circle")).to_have_count(
        len(toy.stats["curve"])
    )
    expect(page.locator("#graph g.reused .name")).to_have_text(["toy"])
    expect(page.locator("#graph g:not(.reused) .name", has_text="tuned")).to_have_count(1)
    expect(page.locator("#subtitle")).to_contain_text(f"{dev.stats['lines']} lines")


def test_attention_and_bleu_by_length(trained, opened):
    toy, test = trained.get("toy"), trained.get("test")
    page = opened(trained.evaluate(toy, test))
    rows = list(zip(test.source, trained.translate(toy, test), test.target, strict=True))
    _, outputs, references = zip(*(row for row in rows if len(row[0].split()) == 6), strict=True)
    longest = sacrebleu.corpus_bleu(outputs, [references]).score
    expect(page.locator("#bands tr").last.locator("td").last).to_have_text(f"{longest:.1f}")
    page.select_option("#sentence", "3")
    source, output = rows[3][0].split(), rows[3][1].split()
    expect(page.locator("#map text")).to_have_text([*source, "⏎", *output])
    weights = page.locator("#map rect title").all_text_contents()
    assert sum(int(text.split()[-1][:-1]) for text in weights) == pytest.approx(
        100 * len(output), abs=len(weights) / 2
    )
