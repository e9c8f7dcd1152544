"""How the time and the memory of reading and writing a document grow with its size.

    python bench/documents.py [--kilobytes 20] [--formats po html]

Each format gets some dense or odd files of that size, and an ordinary one of ten times it. A child
process reads each and writes it changed, and another does the same with one ten times as large.
The table has the second's cost, and how many times the first's that is. Its last column continues
the memory's growth to the first limit that such a file meets. An Office file's size is its XML's.
"""

import argparse
import multiprocessing
import resource
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from io import BytesIO
from itertools import count
from typing import Any, NamedTuple

from mtfarm.core.documents import document, plain
from mtfarm.core.documents.formats import DOCUMENTS, FORMATS, open_document
from mtfarm.core.documents.html import html
from mtfarm.core.documents.office import office
from mtfarm.core.documents.office import package as office_package
from mtfarm.core.documents.resources import tree as resource_tree
from mtfarm.core.documents.xliff import units
from mtfarm.core.errors import InputError

LANGS = ("en", "pl")
TEXT = "The file number @ could not be saved, because the disk is full."

PO = 'msgid ""\nmsgstr "Language: pl\\nContent-Type: text/plain; charset=UTF-8\\n"\n*'
XLIFF = '<xliff version="1.2"><file source-language="en"><body>*</body></file></xliff>'
ANDROID = "<resources>*</resources>"
QT = '<TS language="pl"><context><name>Main</name>*</context></TS>'
XCSTRINGS = '{"sourceLanguage": "en", "strings": {*"End": {}}}'
JSON = '{*"end": "End"}'
WORD = '<w:document xmlns:w="urn:w"><w:body>*</w:body></w:document>'
SLIDE = '<p:sld xmlns:p="urn:p" xmlns:a="urn:a"><p:sp><p:txBody>*</p:txBody></p:sp></p:sld>'
CUE = "00:00:01.000 --> 00:00:02.000"

#: Each format's frame, and the entries that fill its `*`. `@` stands for the entry's number. A
#: `^` in an entry stands for a piece that makes up a tenth of the file, and that follows it here.
SHAPES: dict[str, tuple[str, dict[str, str | tuple[str, str]]]] = {
    "po": (
        PO,
        {
            "ordinary": f'\n#: app/views.py:@\nmsgid "{TEXT}"\nmsgstr ""\n',
            "plurals": 'msgid "%d a@"\nmsgid_plural "%d a@s"\nmsgstr[0] ""\nmsgstr[1] ""\n',
            "rows": ('#, c-format\nmsgid "@ ^"\nmsgstr ""\n', "Go %s.\\n"),
        },
    ),
    "xliff": (
        XLIFF,
        {
            "ordinary": f'  <trans-unit id="@">\n    <source>{TEXT}</source>\n  </trans-unit>\n',
            "dense": '<trans-unit id="@"><source>a<x/>b</source></trans-unit>',
            "rows": ('<trans-unit xml:space="preserve"><source>^</source></trans-unit>', "Go.\n"),
        },
    ),
    "android": (
        ANDROID,
        {
            "ordinary": f'    <string name="error_@">{TEXT}</string>\n',
            "plurals": '<plurals name="a@"><item quantity="other">%d files</item></plurals>',
            "rows": ('<string name="a@">^</string>', "Go.\\n"),
        },
    ),
    "json": (
        JSON,
        {
            "ordinary": f'  "error_@": "{TEXT}",\n',
            "plurals": '"a@":{"one":"A file","other":"{{count}} files"},',
        },
    ),
    "arb": (JSON, {"ordinary": f'  "error@": "{TEXT}",\n', "dense": '"@":"a {b}",'}),
    "yaml": ("en:\n*", {"ordinary": f"  error_@: {TEXT}\n", "dense": " a@: [A,B]\n"}),
    "properties": ("*", {"ordinary": f"error.@ = {TEXT}\n", "dense": "@=A\n"}),
    "strings": ("*", {"ordinary": f'"error.@" = "{TEXT}";\n', "dense": '"a @";'}),
    "xcstrings": (XCSTRINGS, {"ordinary": f'\n    "{TEXT}" : {{\n\n    }},', "dense": '"a@":{},'}),
    "ts": (
        QT,
        {
            "ordinary": f"  <message>\n    <source>{TEXT}</source>\n  </message>\n",
            "plurals": '<message numerus="yes"><source>%n a@(s)</source></message>',
            "rows": ("<message><source>@ ^</source></message>", "Go.\n"),
        },
    ),
    "html": (
        "<html><body>*",
        {
            "ordinary": f'<p class="note">{TEXT} See <a href="/help">the help</a>.</p>\n',
            "dense": "<p>a",
            "unclosed": "<div><b>a<i>b",
        },
    ),
    "markdown": ("*", {"ordinary": f"{TEXT} See [the help](/help).\n\n", "dense": "- *a* b\n"}),
    "docx": (
        WORD,
        {
            "ordinary": f"<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>{TEXT}</w:t></w:r></w:p>",
            "dense": "<w:p><w:r><w:t>a</w:t></w:r></w:p>",
        },
    ),
    "pptx": (
        SLIDE,
        {
            "ordinary": f'<a:p><a:r><a:rPr lang="en-US"/><a:t>{TEXT}</a:t></a:r></a:p>',
            "dense": "<a:p><a:r><a:t>a</a:t></a:r></a:p>",
        },
    ),
    "srt": ("*", {"ordinary": f"@\n{CUE}\n{TEXT}\n\n", "rows": (f"@\n{CUE}\n^\n", "-a\n")}),
    "vtt": ("WEBVTT\n\n*", {"ordinary": f"{CUE}\n{TEXT}\n\n", "rows": (f"{CUE}\n^\n", "-a\n")}),
    "text": ("*", {"ordinary": f"{TEXT}\n", "dense": "a\n"}),
}

#: The signs of which a file may have only so many.
COUNTED = {
    "html": (b"\n<{=", html.MAX_MARKS),
    "xliff": (b"<", units.MAX_TAGS),
    "text": (b"\n", plain.MAX_LINES),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    #: The largest share of a limit that the file takes.
    share: float


def generate(format: str, shape: str, size: int) -> bytes:
    frame, entry = SHAPES[format][0], SHAPES[format][1][shape]
    if not isinstance(entry, str):
        entry = entry[0].replace("^", entry[1] * (min(size // 10, 90_000) // len(entry[1])))
    body, numbers = bytearray(), count(1)
    while len(body) < size:
        body += entry.replace("@", str(next(numbers))).encode()
    return frame.encode().replace(b"*", body)


def package(format: str, xml: bytes) -> bytes:
    kind = "wordprocessingml.document" if format == "docx" else "presentationml.presentation"
    types = f'<Types><Default Extension="xml" ContentType="application/x.{kind}.main+xml"/></Types>'
    with zipfile.ZipFile(data := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", types)
        archive.writestr("main.xml", xml)
    return data.getvalue()


def translate(format: str, data: bytes) -> float:
    """Write the file with other texts, and return the largest share of a limit that it takes."""
    own = FORMATS[format]
    packed = package(format, data) if own.binary else data
    opened = open_document(f"a{own.suffixes[0]}", packed, format, LANGS, None)
    drafts = [line[:1].upper() + line[1:] + "!" for line in opened.lines]
    assert opened.render(drafts) != packed and opened.with_matches(drafts)
    shares = [len(data) / own.max_bytes, opened.reserved / document.MAX_PIECES]
    if format in COUNTED:
        signs, limit = COUNTED[format]
        shares += [sum(map(data.count, signs)) / limit]
    if own.binary:
        shares += [len(data) / office_package.MAX_XML_BYTES, len(drafts) / office.MAX_SEGMENTS]
        shares += [data.count(b"<") / office_package.MAX_TAGS]
    if own.pairs == "keys" and format != "android":
        shares += [len({own.entry for own in opened.messages}) / resource_tree.MAX_ENTRIES]
    return max(shares)


def cost_of(format: str, shape: str, size: int) -> Cost:
    translate(format, generate(format, shape, 500))  # This loads the modules and their tables.
    data, before, start = generate(format, shape, size), peak(), time.process_time()
    share = translate(format, data)
    return Cost(time.process_time() - start, peak() - before, share)


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def in_child(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def bomb(format: str) -> str:
    """Time a zip bomb, or YAML whose aliases stand for 9 to the power of 40 strings."""
    if format == "docx":
        data = package(format, b" " * 150_000_000)
    else:
        rows = (f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(40))
        data = "".join(["k0: &k0 Laugh\n", *rows]).encode()
    start, outcome = time.process_time(), "refused"
    with suppress(InputError):
        opened = open_document(f"a.{format}", data, format, LANGS, None)
        outcome = f"written as {len(opened.render(opened.lines)):,} bytes"
    seconds = time.process_time() - start
    return f"A {format} bomb of {len(data):,} bytes is {outcome} in {seconds:.3f} s."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kilobytes", type=int, default=20)
    parser.add_argument("--formats", nargs="+", default=DOCUMENTS, choices=DOCUMENTS)
    options = parser.parse_args()
    print("| Format | File | Seconds | Times | MB | Times | Largest file, MB | Its memory, GB |")
    print("|---" * 8 + "|")
    for format in options.formats:
        for shape in SHAPES[format][1]:
            size = options.kilobytes * (10_000 if shape == "ordinary" else 1000)
            sizes = size, 10 * size
            small, large = (in_child(cost_of, format, shape, size) for size in sizes)
            growth = (large.megabytes - small.megabytes) / (large.share - small.share)
            print(
                f"| {format} | {shape} | {large.seconds:.2f} | {large.seconds / small.seconds:.1f} "
                f"| {large.megabytes:.0f} | {large.megabytes / max(small.megabytes, 0.1):.1f} "
                f"| {sizes[1] / large.share / 1e6:.1f} | {growth / 1000:.1f} |",
                flush=True,
            )
    for format in {"docx", "yaml"}.intersection(options.formats):
        print(in_child(bomb, format))


if __name__ == "__main__":
    main()
