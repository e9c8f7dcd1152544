"""Telling by its suffix that a file is not text, and what to do with it."""

import re
from contextlib import suppress
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.text import compression

#: What each kind of file is and what to do, with its suffixes.
_KINDS = {
    "a spreadsheet. Save it as CSV": "xlsx xlsm xlsb xls ods numbers",
    "a PDF. Save it as DOCX or as plain text": "pdf",
    "a word processor's file. Save it as DOCX or as plain text": "doc odt rtf pages wpd",
    "a presentation. Save it as PPTX": "ppt odp",
    "an Office document. Give it to translate, or with its translation to align_sentences": (
        "docx docm dotx dotm pptx pptm potx ppsx"
    ),
    "a book or a layout. Convert it to XLIFF": "epub mobi idml indd",
    "a compiled catalogue. Give it alone to add_corpus, or give its PO file": "gmo",
    "a translation tool's database. Export it as TMX or TBX": "sdltm sdltb",
    "an archive. Unpack it, and give the files in it": (
        "zip tar tgz tbz2 txz 7z rar jar apk whl lz4 sdlppx sdlrpx mqxlz"
    ),
    "an image. Give its text as a plain file": "png jpg jpeg gif bmp tif tiff webp heic ico psd",
    "a recording. Give its transcript or its subtitles": (
        "mp3 wav flac ogg opus m4a aac mp4 m4v mkv mov avi webm"
    ),
    "a Parquet table. Give it uncompressed to add_corpus or add_text": "parquet",
    "a binary table. Export it as Parquet, JSON Lines or TSV": (
        "arrow feather orc avro tfrecord sqlite sqlite3 db"
    ),
    "a model or an array. Give a file of text, or give a model's folder to import_model": (
        "pth ckpt safetensors gguf onnx npy npz pkl pickle h5 hdf5"
    ),
    "a program or a font. Give a file of text": "exe dll dylib pyc qm ttf otf woff woff2",
}
_BY_SUFFIX = {
    f".{suffix}": kind for kind, suffixes in _KINDS.items() for suffix in suffixes.split()
}

#: These are also the codes of languages, as in `train.pt`, so the content must be binary too.
_SHARED = {".pt": ".pth", ".bin": ".pth", ".mo": ".gmo", ".so": ".dll"}

#: UTF-16 has such bytes too, but starts with a byte-order mark or needs its encoding named.
_BINARY_START = re.compile(rb"(?s)(?!\xff\xfe|\xfe\xff)(?:\x80|.{0,100}?[\0-\x08])")


def refuse_binary(path: Path, encoding: str | None = None) -> None:
    """Raise if the suffix says that the file holds no lines of text."""
    suffix = compression.inner_suffix(path)
    if suffix in _SHARED and not encoding and _starts_as_binary(path):
        suffix = _SHARED[suffix]
    if kind := _BY_SUFFIX.get(suffix):
        raise InputError(f"{path} is not text, but {kind}.")


def _starts_as_binary(path: Path) -> bool:
    with suppress(*compression.ERRORS):  # Reading the file gives the error.
        if path.is_file():
            with path.open("rb") as file:
                start = next(filter(None, compression.read_chunks(file, path.suffix)), b"")
            return bool(_BINARY_START.match(start))
    return False
