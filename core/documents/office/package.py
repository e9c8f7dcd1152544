"""The ZIP archive of an Office file (ECMA-376 part 2): taking out its parts, and packing them."""

import copy
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from itertools import islice
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from mtfarm.core.documents.files import File
from mtfarm.core.documents.xml import tree
from mtfarm.core.errors import InputError

MAX_MEMBERS = 50_000
#: The limits of all the parts that hold text, together. A tab or a line end counts as two tags.
MAX_XML_BYTES, MAX_TAGS = 60_000_000, 2_000_000
#: An archive may unpack to this many times its own size, and these bytes more.
MAX_RATIO, _ANY_RATIO_BYTES = 10, 100_000_000

#: The ends of the content types of the parts that are read, in the order in which they are.
_KINDS = (
    r"(?:wordprocessingml|ms-word|presentationml|ms-powerpoint)\.[\w.]+\.main",
    r"presentationml\.slide",
    r"wordprocessingml\.(?:footnotes|endnotes)|presentationml\.notesSlide",
    r"wordprocessingml\.(?:header|footer)",
    r"drawingml\.(?:chart|chartshapes|diagramData|diagramDrawing)|ms-office\.chartex",
    r"(?:wordprocessingml|presentationml|ms-powerpoint)\.comments",
    r"wordprocessingml\.(?:numbering|styles|document\.glossary)",
    r"presentationml\.(?:slideLayout|slideMaster|notesMaster|handoutMaster)",
)
_KIND = re.compile(r"(?i)\.(?:{})\+xml\Z".format("|".join(f"({kind})" for kind in _KINDS)))
_TYPES = "[content_types].xml"
_CUT = re.compile(rb"(?i)[\t\n]|\r\n?|&#(?:0*+(?:9|10)|x0*+[9a]);")
_DOCTYPE = re.compile(r"(?s)(?>(?:\s|<\?.*?\?>|<!--.*?-->)*)<!DOCTYPE")

#: Comes between two parts. XML cannot hold it, so no edit writes it.
_BETWEEN = "\0"

#: Starts a compound file, which is what Office 97 wrote and what an encrypted package is kept in.
_COMPOUND = bytes.fromhex("d0cf11e0a1b11ae1")
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


@dataclass(frozen=True)
class Package(File):
    """An archive whose `text` is the XML of its parts that hold text, one after another."""

    archive: bytes = b""
    #: Those parts, by their names in the archive.
    members: dict[str, File] = field(default_factory=dict)

    def parts(self) -> Iterator[tuple[int, File]]:
        """Yield each part, after its offset in the text."""
        start = 0
        for file in self.members.values():
            yield start, file
            start += len(file.text) + len(_BETWEEN)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        """Return the archive with these parts. Its members keep their order, times and methods."""
        if text == self.text:
            return self.archive
        texts = dict(zip(self.members, text.split(_BETWEEN), strict=True))
        with ZipFile(BytesIO(self.archive)) as old, ZipFile(packed := BytesIO(), "w") as new:
            for name, member in _members(old).items():
                entry = copy.copy(member)
                entry.extra = b""
                if name in texts:
                    new.writestr(entry, self.members[name].encode(texts[name], errors))
                    continue
                with old.open(member) as source, new.open(entry, "w") as target:
                    shutil.copyfileobj(source, target)
        return packed.getvalue()


def unpack(name: str, data: bytes) -> Package:
    _check_container(name, data)
    try:
        with ZipFile(BytesIO(data)) as archive:
            _check_members(name, archive.infolist(), len(data))
            if damaged := archive.testzip():
                raise BadZipFile(f"{damaged} is not as it was packed")
            members = _read_parts(name, archive)
    except InputError:
        raise
    except _DAMAGE as error:
        cause = "its end is missing" if "not a zip" in str(error) else error
        raise InputError(f"{name} is a damaged archive: {cause}. Copy or save it again.") from None
    text = _BETWEEN.join(file.text for file in members.values())
    return Package(name, text, archive=data, members=members)


def _members(archive: ZipFile) -> dict[str, ZipInfo]:
    return {member.filename: member for member in archive.infolist()}


def _check_container(name: str, data: bytes) -> None:
    if data.startswith(_COMPOUND) and "EncryptedPackage".encode("utf-16le") in data:
        raise _encrypted(name)
    if data.startswith(_COMPOUND):
        raise InputError(
            f"{name} is in the old binary format of .doc and .ppt, whatever its name says. "
            "Open it, and save it as DOCX or PPTX."
        )
    if not data.startswith(b"PK"):
        raise InputError(
            f"{name} is {'not a ZIP archive' if data else 'empty'}, so it is no DOCX or PPTX file. "
            "Save it as one, or give it the suffix of its format."
        )
    if data.count(b"PK\1\2") > MAX_MEMBERS:  # This starts each entry of the archive's directory.
        raise InputError(f"{name} has over {MAX_MEMBERS:,} members, which is the limit. Split it.")


def _check_members(name: str, members: list[ZipInfo], size: int) -> None:
    """Check what the directory says. No member is then unpacked beyond its stated size."""
    if any(member.flag_bits & 1 for member in members):
        raise _encrypted(name)
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise InputError(f"{name} is packed by a method that Office cannot read. Use Deflate.")
    if (total := sum(member.file_size for member in members)) > _ANY_RATIO_BYTES + MAX_RATIO * size:
        raise InputError(
            f"{name} would unpack to {total // 10**6:,} MB, as a zip bomb does. The limit is "
            f"{_ANY_RATIO_BYTES // 10**6} MB and {MAX_RATIO} times its own size. Split it."
        )


def _encrypted(name: str) -> InputError:
    return InputError(f"{name} is encrypted. Save a copy without its password or protection.")


def _read_parts(name: str, archive: ZipFile) -> dict[str, File]:
    members, size, tags = _members(archive), 0, 0

    def read(member: str) -> File:
        nonlocal size, tags
        size += members[member].file_size
        data = archive.read(member) if size <= MAX_XML_BYTES else b""
        tags += data.count(b"<") + 2 * sum(1 for _ in islice(_CUT.finditer(data), MAX_TAGS))
        if size > MAX_XML_BYTES or tags > MAX_TAGS:
            raise InputError(
                f"{name} unpacks to over {MAX_XML_BYTES // 10**6} MB of XML or {MAX_TAGS:,} tags, "
                "which is the limit. Split it."
            )
        file = File.of(f"{name} ({member})", data, None, "docx")
        if _DOCTYPE.match(file.text):
            raise InputError(f"{file.name} has a DOCTYPE, which Office forbids. Remove it.")
        return file

    index = next((read(member) for member in members if _key(member) == _TYPES), None)
    kinds = _kinds(tree.parse(index.name, index.text), list(members)) if index else {}
    if 1 not in kinds.values():
        raise InputError(
            f"{name} is an archive with no Word document or PowerPoint presentation in it. "
            "Save it as DOCX or PPTX."
        )
    order = sorted(kinds, key=lambda own: (kinds[own], re.sub(r"\d+", _padded, own)))
    return {member: read(member) for member in order}


def _kinds(types: tree.Node, members: list[str]) -> dict[str, int]:
    """Return the members that are to be read, each with the number of its kind, from 1."""
    defaults = {own.get("Extension").lower(): own for own in types.all("Default")}
    overrides = {_key(own.get("PartName")): own for own in types.all("Override")}
    kinds = {}
    for member in members:
        entry = overrides.get(key := _key(member)) or defaults.get(key.rpartition(".")[2])
        if entry and key != _TYPES and (kind := _KIND.search(entry.get("ContentType"))):
            kinds[member] = kind.lastindex or 0
    return kinds


def _key(part: str) -> str:
    return unquote(part).replace("\\", "/").lstrip("/").lower()


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(9)
