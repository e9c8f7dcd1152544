"""WMT's test sets: the XML of wmt-format-tools since 2021, and the SGML before it.

<dataset> <collection>? <doc id origlang domain testsuite>
    <src lang> <ref lang translator>* <hyp lang system>* <supplemental type>*
        <p> <seg id>
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from mtfarm.core.documents.corpora import sgml
from mtfarm.core.documents.corpora.segments import Role, Segment, Version, first_references
from mtfarm.core.documents.files import decode, one_line
from mtfarm.core.documents.formats import read_file
from mtfarm.core.documents.xml.tree import Node, stream
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.headers import language_of
from mtfarm.core.text.line_files import read_chunks

_DATASET = re.compile(rb"<dataset[\s>]")
_SOURCE = re.compile(rb"<src[\s>]")
_SET = re.compile(rb"(?i)<(?:src|ref|tst)set[\s>]")

_ROLES = {"src": Role.SOURCE, "ref": Role.REFERENCE, "hyp": Role.OUTPUT}


def recognizes(name: str, start: bytes) -> bool:
    is_xml = compression.inner_suffix(Path(name)) == ".xml"
    return not is_xml or _is_dataset(start) or bool(_SET.search(start.replace(b"\0", b"")))


def read_segments(path: Path, langs: tuple[str, ...], encoding: str | None) -> Iterator[Segment]:
    if not _is_dataset(next(filter(None, read_chunks(path)), b"")):
        yield from sgml.read_segments(read_file(path, "wmt", encoding), langs)
        return
    texts = decode(str(path), filter(None, read_chunks(path)), encoding, "wmt")[1]
    for document in stream(str(path), texts, "doc"):
        yield from _segments(str(path), document, langs)


stream_units = partial(first_references, read_segments)


def _is_dataset(start: bytes) -> bool:
    start = start.replace(b"\0", b"")  # It may be UTF-16.
    return bool(_DATASET.search(start) and _SOURCE.search(start))


def _segments(name: str, document: Node, langs: tuple[str, ...]) -> Iterator[Segment]:
    """Yield each source segment with all that has its id. A blank reference is a missing one."""
    shared = {"doc_id" if key == "id" else key: own for key, own in document.attributes.items()}
    segments: dict[str, Segment] = {}
    for number, part in enumerate(sorted(document.all(), key=lambda part: part.name != "src")):
        lang = language_of(part.get("lang") or part.get("language"), langs, any_code=True)
        role = _ROLES.get(part.name, Role.OTHER)
        title = part.get("system") or (role == Role.REFERENCE and part.get("translator"))
        version = Version(role, lang, title or part.name)
        if any(version in own.texts for own in islice(segments.values(), 1)):
            version = version._replace(name=f"{version.name} {number}")
        for place, node in enumerate(part.descendants("seg"), 1):
            id, text = node.get("id", str(place)).strip(), one_line("".join(node.itertext()))
            if role == Role.SOURCE:
                if id in segments:
                    raise InputError(
                        f"{name}: the document {document.get('id')} has two source segments with "
                        f"the id {id}, so their translations cannot be told apart. Number them."
                    )
                columns = shared | {"segment_id": sgml.number_of(id)}
                columns |= {key: own for key, own in node.attributes.items() if key != "id"}
                segments[id] = Segment({version: text}, columns)
            elif id in segments and role == Role.OTHER:
                segments[id].columns.setdefault(part.get("type", part.name), text)
            elif id in segments and (text or role != Role.REFERENCE):
                segments[id].texts[version] = text
    yield from segments.values()
