"""WebVTT subtitles, whose blocks and tags are found as https://www.w3.org/TR/webvtt1/ finds them.

Unlike a browser, this also reads a cue whose timing is faulty, so that no text is passed over.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.files import File
from mtfarm.core.documents.html.languages import is_foreign
from mtfarm.core.documents.segments.inline import Code
from mtfarm.core.documents.subtitles.cues import (
    Cue,
    Dialect,
    Span,
    lines_of,
    mark_up_cues,
    times_of,
)
from mtfarm.core.errors import InputError

_SIGNATURE = re.compile(r"\s*+WEBVTT(?!\S)")
_LANGUAGE = re.compile(r"\s*+WEBVTT(?:.*+\n(?!\r?\n))+?Language: *+([\w-]++)")
_OTHER_BLOCK = re.compile(r"NOTE(?!\S)|(?:STYLE|REGION)\s*+$")
#: The cue of a track that programs read: JSON, or the address of a thumbnail.
_DATA = re.compile(r"""\s*+(?:\[?\s*+\{\s*+"|\S+\.(?:jpe?g|png|webp|gif)(?:[#?]\S*+)?\s*+\Z)""")
_TAG = re.compile(
    r"<rt[.>](?:[^<]|<(?!/?r[tu]))*(?:</rt>)?|<(?P<end>/?)(?P<name>\w++)(?P<rest>[^<>]*+)>"
)


def mark_up(document: Document) -> None:
    file = document.file
    if not _SIGNATURE.match(file.text):
        raise InputError(
            f"{file.name} does not start with WEBVTT. Add that line, or give SubRip the format srt."
        )
    if declared := _LANGUAGE.match(file.text):
        document.check_language(0, declared[1])
        _relabel(document, declared.span(1))
    cues = (cue for cue in _cues(file.text) if not _is_data(file.text, cue))
    mark_up_cues(document, cues, Dialect(partial(_codes, document), _decode, _escape))
    if not file.codec.startswith("utf"):  # A browser reads it as UTF-8, whatever it is.
        document.encode = replace(file, codec="utf-8").encode


def declared_language(file: File) -> str | None:
    return declared[1] if (declared := _LANGUAGE.match(file.text)) else None


def _relabel(document: Document, span: Span) -> None:
    document.patch(*span, lambda: document.langs[1])


def _cues(text: str) -> Iterator[Cue]:
    """Yield the cues. Text that a stray blank line has cut off its cue still belongs to it."""
    cue: Cue | None = None
    blocks = (list(own) for filled, own in groupby(lines_of(text), lambda o: bool(o[0])) if filled)
    for number, block in enumerate(blocks):
        lines, spans = [line for line, _ in block], [span for _, span in block]
        is_other = not number or _OTHER_BLOCK.match(lines[0])
        starts = [
            n for n, own in enumerate(lines) if times_of(own) or ("-->" in own and not is_other)
        ]
        if cue and not starts and not is_other:
            is_id = cue.rows and len(lines) == 1 and " " not in lines[0].strip()
            cue.rows.extend([] if is_id else spans)
            continue
        yield from [cue] if cue else []
        cue = None
        for start, end in pairwise([*starts, len(lines)]):
            yield from [cue] if cue else []
            has_id = end < len(lines) and lines[end - 2].isspace()
            cue = Cue(times_of(lines[start]), spans[start + 1 : end - has_id])
    yield from [cue] if cue else []


def _is_data(text: str, cue: Cue) -> bool:
    return bool(cue.rows and _DATA.match(text, cue.rows[0][0], cue.rows[-1][1]))


def _codes(document: Document, text: str, span: Span) -> Iterator[Code]:
    """Yield a cue's tags. A ruby's reading is one code, and so is a text in another language."""
    start, depth = 0, 0
    for tag in _TAG.finditer(text, *span):
        name, is_end = tag["name"] or "ruby", bool(tag["end"])
        if depth:
            depth += (name == "lang") * (-1 if is_end else 1)
            yield from [] if depth else [Code(start, tag.end(), key="foreign")]
            continue
        if name == "lang" and (code := re.search(r"\s(\S++)\s*+$", tag["rest"])):
            if foreign := is_foreign(code[1], *document.langs):
                start, depth = tag.start(), 1
                continue
            if foreign is False:
                at = tag.start("rest")
                _relabel(document, (at + code.start(1), at + code.end(1)))
        if name == "v" or name.isdecimal():  # Words stay with their speaker, and in their time.
            yield Code(*tag.span(), key="/v" if is_end else name, fixed=True)
        else:
            yield Code(*tag.span(), "close" if is_end else "open", name)
    yield from [Code(start, span[1], key="foreign")] if depth else []


def _decode(text: str) -> str:
    return re.sub("[\r\n]", " ", html.unescape(text)) if "&" in text else text


def _escape(text: str, source: str) -> str:
    if not (" & " in source and html.unescape(text) == text):
        text = text.replace("&", "&amp;")
    text = re.sub(">" if "&gt;" in source else "(?:^|(?<=-))>", "&gt;", text.replace("<", "&lt;"))
    for reference in {"&nbsp;", "&lrm;", "&rlm;"}:
        text = text.replace(html.unescape(reference), reference) if reference in source else text
    return text
