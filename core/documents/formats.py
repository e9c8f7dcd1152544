"""The formats, and telling a file's. Each one's module loads when a file needs it.

What a module has follows from its row in `FORMATS`:

    mark_up(document)                   if it `translates`
    unpack(name, data)                  if it is `binary`: the `File` that the other functions get
    recognizes(name, start)             if its suffix is `shared`: whether these first bytes are its
    declared_language(file)             if it `declares` the language of its text, or of its targets
    merge(new, old, langs)              if it `merges`: a draft `Merged` with an earlier target
    read_units(file, langs, memory)     if its `pairs` are "units": each context, source and target
    stream_units(path, langs, encoding, memory)   the same, for a "stream" that is not read whole
    read_segments(path, langs, encoding)          if it has `columns`: see `corpora.segments`
    read_side(file, lang)               if they are "keys": a `keyed.Side`, its texts by their keys
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, NamedTuple

from mtfarm.core.documents.collector import collector_paused
from mtfarm.core.documents.files import MAX_BYTES, File
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.line_files import read_chunks

if TYPE_CHECKING:
    from mtfarm.core.documents.document import Document


@dataclass(frozen=True)
class Format:
    module: str
    suffixes: tuple[str, ...]
    translates: bool = True
    #: How it gives a corpus or a memory. A file with "units" or a "stream" has both languages.
    #: Otherwise a source file and its translation are paired, by "keys" or "segments" in order.
    pairs: Literal["units", "stream", "keys", "segments"] | None = None
    binary: bool = False
    shared: bool = False
    declares: bool = False
    merges: bool = False
    #: Whether a language's own file leaves out what is not translated, and so starts blank.
    sparse: bool = False
    #: Whether it is a corpus whose segments have any number of texts, and other columns.
    columns: bool = False
    #: The largest file that is read whole.
    max_bytes: int = MAX_BYTES

    @property
    def is_bilingual(self) -> bool:
        return self.pairs in ("units", "stream")

    @property
    def code(self) -> ModuleType:
        return import_module(f"{__package__}.{self.module}")


class Merged(NamedTuple):
    content: bytes
    #: How many of the earlier target's translations it has kept in place of drafts.
    kept: int


_corpus = partial(Format, translates=False, pairs="stream", columns=True)


_office = partial(
    Format, "office.office", pairs="segments", binary=True, shared=True, max_bytes=3 * 10**8
)
_resources = partial(Format, pairs="keys", merges=True, max_bytes=10_000_000)
_gettext = partial(Format, pairs="units", declares=True, max_bytes=30_000_000)

FORMATS = {
    "po": _gettext("gettext.po", (".po", ".pot"), merges=True),
    "xliff": Format(
        "xliff.xliff",
        (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"),
        pairs="units",
        declares=True,
        merges=True,
        max_bytes=50_000_000,
    ),
    # Interface strings, in a file for each language.
    "android": Format(
        "apps.android",
        (".xml",),
        pairs="keys",
        shared=True,
        declares=True,
        merges=True,
        sparse=True,
        max_bytes=5_000_000,
    ),
    "json": _resources("resources.json", (".json", ".jsonc"), shared=True, declares=True),
    "arb": _resources("resources.arb", (".arb",), declares=True),
    "yaml": _resources("resources.yaml", (".yml", ".yaml"), shared=True, declares=True),
    "properties": _resources("resources.properties", (".properties",), shared=True),
    "strings": _resources("resources.strings", (".strings",)),
    # Interface strings, with their translations.
    "xcstrings": Format(
        "apps.xcstrings", (".xcstrings",), pairs="units", merges=True, max_bytes=50_000_000
    ),
    "ts": Format(
        "apps.qt",
        (".ts",),
        pairs="units",
        shared=True,
        declares=True,
        merges=True,
        max_bytes=30_000_000,
    ),
    # Pages.
    "html": Format(
        "html.html", (".html", ".htm", ".xhtml"), pairs="segments", max_bytes=50_000_000
    ),
    "markdown": Format(
        "markdown.markdown", (".md", ".markdown", ".mdx"), pairs="segments", max_bytes=3_000_000
    ),
    # Office documents.
    "docx": _office((".docx", ".docm", ".dotx", ".dotm")),
    "pptx": _office((".pptx", ".pptm", ".potx", ".ppsx")),
    # Subtitles.
    "srt": Format("subtitles.srt", (".srt",), pairs="segments", max_bytes=5_000_000),
    "vtt": Format("subtitles.vtt", (".vtt",), pairs="segments", declares=True, max_bytes=5_000_000),
    # Plain text.
    "text": Format("plain", (".txt",)),
    # Memories and term bases.
    "mo": _gettext("gettext.mo", (".mo", ".gmo"), translates=False, binary=True),
    "tmx": Format("corpora.tmx", (".tmx",), translates=False, pairs="stream"),
    "tbx": Format("corpora.tbx", (".tbx",), translates=False, pairs="units"),
    # Corpora.
    "table": Format("corpora.table", (".csv", ".tsv"), translates=False, pairs="stream"),
    "jsonl": _corpus("corpora.jsonl", (".jsonl", ".ndjson", ".json"), shared=True),
    "parquet": _corpus("corpora.parquet", (".parquet",)),
    "wmt": _corpus("corpora.wmt", (".sgm", ".sgml", ".xml"), shared=True, max_bytes=20_000_000),
}

#: The formats that can be translated.
DOCUMENTS = tuple(name for name, own in FORMATS.items() if own.translates)

#: How much of a file's start tells formats with one suffix apart.
_START_BYTES = 1 << 16

#: The field's names for plain text, beside a language's code and no suffix at all.
_PLAIN_SUFFIXES = {"txt", "text", "src", "source", "tgt", "trg", "target", "ref", "hyp", "mt", "pe"}
_PLAIN_SUFFIXES |= {"tok", "detok", "bpe", "sp", "spm", "tc", "lc", "true", "norm", "clean", "raw"}
_PLAIN_SUFFIXES |= {
    "train",
    "dev",
    "valid",
    "val",
    "test",
    "devtest",
    "in",
    "input",
    "out",
    "output",
}
_PLAIN_SUFFIXES |= {"mono", "sys", "pred", "lines", "seg", "utf8", "lower", "filtered", "dedup"}

_TEMPLATE = re.compile(r"(?i)\.pot(?=(?:\.(?:gz|bz2|xz|zst))?$)")
_LANGUAGE_FOLDER = re.compile(
    r"(?i)(?:_?locales?|i18n|l10n|langs?|languages|translations|messages)/[a-z]{2}(?:[_-]\w+)*"
)
_PROGRAMS_TEXT = re.compile(
    r"(?:requirements/.*|.*/(?:CMakeLists|robots|(?:app-)?ads|constraints|runtime|meson_options"
    r"|conanfile|(?:\w+[-_])?requirements(?:[-_.]\w+)?))\.txt"
)
_BACKUP = re.compile(r"(?<=.)\.\d+\.bak$")


def format_of(path: Path) -> str | None:
    """Return the format that a file's suffix names. For a shared suffix, its content must agree."""
    suffix = compression.inner_suffix(path)
    names = [name for name, own in FORMATS.items() if suffix in own.suffixes]
    if not (any(FORMATS[name].shared for name in names) and path.is_file()):
        return next(iter(names), None)
    start = b""
    with suppress(InputError):  # Reading the file gives the error.
        start = next(read_chunks(path), b"")[:_START_BYTES]
        names = [
            n
            for n in sorted(names, key=lambda name: not FORMATS[name].columns)  # Corpora first.
            if not FORMATS[n].shared or FORMATS[n].code.recognizes(_telling_name(path), start)
        ]
    return next(iter(names), None)


def _telling_name(path: Path) -> str:
    """Return the name by which to judge a file. `locales/en/config.json` counts as `en.json`."""
    folder = path.absolute().parent
    is_message_file = _LANGUAGE_FOLDER.fullmatch(f"{folder.parent.name}/{folder.name}")
    return folder.name + path.suffix if is_message_file else path.name


def is_for_a_program(path: Path) -> bool:
    """Whether it is one of the `.txt` files that tools read, such as `requirements.txt`."""
    return bool(_PROGRAMS_TEXT.fullmatch(f"{path.parent.name}/{path.name}"))


def format_of_pairs(path: Path) -> str:
    """Return the format to read pairs in, ignoring a backup's `.1.bak`. The default is a table."""
    format = format_of(Path(_BACKUP.sub("", str(path))))
    return format if format and FORMATS[format].pairs else "table"


def is_backup(path: Path) -> bool:
    return bool(_BACKUP.search(path.name))


def is_plain_text(path: Path, langs: tuple[str, ...]) -> bool:
    """Whether its name says that it is lines of text: by a language's code, for instance."""
    suffix = compression.inner_suffix(Path(_BACKUP.sub("", path.name)))[1:]
    if suffix.rstrip("0123456789") in _PLAIN_SUFFIXES or not re.fullmatch(
        r"(?=.*[a-z])[\w-]+[~+#]*", suffix
    ):
        return True
    codes = suffix, *suffix.split("-")  # As in `test.de-en`.
    return any(is_language(code, lang) for code in codes for lang in langs)


def output_name(name: str) -> str:
    """Return a translation's file name, which is the same except that `.pot` becomes `.po`."""
    return _TEMPLATE.sub(".po", name)


def gather(name: str, chunks: Iterator[bytes], format: str) -> bytes:
    """Join a file's chunks, and refuse it if it exceeds its format's limit."""
    data, limit = bytearray(), FORMATS[format].max_bytes
    for chunk in chunks:
        data += chunk
        if len(data) > limit:
            raise InputError(f"{name} is over the limit of {limit // 10**6} MB. Split it.")
    return bytes(data)


def open_file(name: str, data: bytes, format: str, encoding: str | None) -> File:
    if FORMATS[format].binary:
        unpacked: File = FORMATS[format].code.unpack(name, data)
        return unpacked
    return File.of(name, data, encoding, format)


def read_file(path: Path, format: str, encoding: str | None) -> File:
    return open_file(str(path), gather(str(path), read_chunks(path), format), format, encoding)


def open_document(
    name: str,
    data: bytes,
    format: str,
    langs: tuple[str, str],
    encoding: str | None,
    *,
    existing: bytes | None = None,
    approve_matches: bool = False,
) -> "Document":
    """Find what to translate. `existing` is an earlier target, which the translations join."""
    from mtfarm.core.documents.document import Document

    document = Document(open_file(name, data, format, encoding), langs)
    document.approve_matches = approve_matches
    if existing is not None and FORMATS[format].merges:
        document.existing = open_file(f"The target of {name}", existing, format, None)
    with collector_paused():
        FORMATS[format].code.mark_up(document)
        document.close()
    return document
