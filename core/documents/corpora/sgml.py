"""The `srcset`, `refset` and `tstset` of NIST's mteval, as WMT and IWSLT have used them.

No parser of SGML or XML accepts the real files, whose texts have bare `&` and `<`. So a segment is
all up to its end tag, and only XML's entities and characters' numbers are decoded. A document comes
once for each `sysid`, so the file is read whole.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mtfarm.core.documents.corpora.segments import Role, Segment, Version
from mtfarm.core.documents.files import File, one_line
from mtfarm.core.errors import InputError
from mtfarm.core.text.headers import language_of
from mtfarm.core.text.languages import same_language

_TAG = re.compile(r"(?i)<(/?)(srcset|refset|tstset|doc|seg)(?=[\s>/])([^<>]*+)>|<!--")
_SEGMENT_END = re.compile(r"(?i)(</seg\s*>)|<seg\s+id\b")
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")

_ROLES = {"srcset": Role.SOURCE, "refset": Role.REFERENCE, "tstset": Role.OUTPUT}


def read_segments(file: File, langs: tuple[str, ...]) -> Iterator[Segment]:
    """Yield each segment in the order of its first text, with those of the other sets and ids."""
    segments: dict[tuple[str, str, int], Segment] = {}
    repeats = Counter[tuple[Version, str, str]]()
    for version, document, id, text in _texts(file, langs):
        repeats[version, (title := document.get("doc_id", "")), id] += 1
        if (key := (title, id, repeats[version, title, id])) not in segments:
            segments[key] = Segment({}, document)
        segments[key].texts[version] = text
    if not segments and file.text.strip():
        raise InputError(
            f'{file.name} is not a test set, which has segments such as <seg id="1">. '
            "If it is plain text, give it the suffix .txt."
        )
    for (_, id, _), (texts, columns) in segments.items():
        yield Segment(texts, columns | {"segment_id": number_of(id)})


def number_of(id: str) -> int | str:
    return int(id) if id.isdecimal() and len(id) < 19 else id


def _texts(
    file: File, langs: tuple[str, ...]
) -> Iterator[tuple[Version, dict[str, str], str, str]]:
    """Yield each text after its version, its document's attributes and its id."""
    source, at, count, is_closed = file.text, 0, 0, True
    role, lang, set_name = Role.TEXT, None, "text"
    version, document = Version(role, lang, set_name), dict[str, str]()
    named = _language_in_name(file, langs)
    while tag := _TAG.search(source, at):
        at, name = tag.end(), (tag[2] or "").lower()
        if not name:
            at = end if (end := source.find("-->", at)) >= 0 else len(source)
        elif tag[1]:
            is_closed |= name != "seg"
        elif name in _ROLES:
            own, role = _attributes(tag[3]), _ROLES[name]
            code = own.get("srclang" if role == Role.SOURCE else "trglang", "")
            lang = named or language_of(code, langs)
            set_name = own.get("refid") or own.get("sysid") or name
            version, is_closed = Version(role, lang, set_name), False
        elif name == "doc":
            document, count, is_closed = _attributes(tag[3]), 0, False
            version = Version(role, lang, document.pop("sysid", set_name))
            document = {"doc_id" if key == "docid" else key: own for key, own in document.items()}
        else:
            text, at = ("", at) if tag[3].endswith("/") else _segment(file, at)
            count += 1
            yield version, document, _attributes(tag[3]).get("id", str(count)), text
    if count and not is_closed:
        raise InputError(f"{file.name} ends inside a document. Copy the whole file again.")


def _segment(file: File, start: int) -> tuple[str, int]:
    """Return the text that starts there, and where its end tag ends."""
    if not ((end := _SEGMENT_END.search(file.text, start)) and end[1]):
        line = file.text.count("\n", 0, start) + 1
        raise InputError(f"{file.name}, line {line:,}: the segment does not end. Add its </seg>.")
    text = file.text[start : end.start()].strip()
    if text.startswith("<![CDATA[") and text.endswith("]]>"):
        return one_line(text[9:-3]), end.end()
    return one_line(_unescaped(text)), end.end()


def _language_in_name(file: File, langs: tuple[str, ...]) -> str | None:
    """Return the language in a name such as `test-ref.de.sgm`, if the file has one kind of set.

    It counts for more than the set's own attribute, which scripts often leave as it was.
    """
    kinds = {kind.lower() for kind in re.findall(r"(?i)<(src|ref|tst)set[\s>]", file.text)}
    codes = [suffix[1:] for suffix in Path(file.name).suffixes if "-" not in suffix]
    found = [tag for code in codes if (tag := language_of(code, langs))]
    asked = [tag for tag in found if any(same_language(tag, lang) for lang in langs)]
    return asked[0] if len(kinds) == len(asked) == len(found) == 1 else None


def _attributes(text: str) -> dict[str, str]:
    return {key.lower(): _unescaped("".join(value)) for key, *value in _ATTRIBUTE.findall(text)}


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
