"""Which files translate each other, and the paragraphs and sentences in them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mtfarm.core.documents import formats
from mtfarm.core.documents.wrapping import ends_sentence, runs_on
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.languages import base_language, spaces_words
from mtfarm.core.text.reading import MAX_LINE_CHARS, read_chunks, read_lines
from mtfarm.core.text.segments import mask_line, split

_MARKED_UP = ("html", "srt")
_BINARY = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".xlsx", ".pptx")
_GAP = re.compile(r"[^\S\u00a0\u202f\u3000]+")

#: Text is taken to be wrapped if its rows are this short, and this share of them surely run on.
_WRAPPED_WIDTH, _WRAPPED_SHARE = 120, 0.3


def match_files(
    source: Path, target: Path, langs: tuple[str, str]
) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """The pairs of files in two folders, and the files that have no partner."""
    ours, theirs = _by_name(source, *langs), _by_name(target, *langs[::-1])
    if source.resolve() == target.resolve():
        ours = {name: file for name, file in ours.items() if file != theirs.get(name)}
    if not (pairs := [(file, theirs[name]) for name, file in ours.items() if name in theirs]):
        raise InputError(
            f"No text, HTML or SRT file in {source} has a partner in {target}. "
            "Give partners the same name, with or without a language code."
        )
    paired = {file for pair in pairs for file in pair}
    return pairs, [file for file in (*ours.values(), *theirs.values()) if file not in paired]


def read_paragraphs(path: Path, lang: str, encoding: str | None, unwrap: bool) -> list[str]:
    """With `unwrap`, the rows of a text file that continue each other are joined."""
    format = formats.format_of(path)
    if format in formats.MEMORIES:
        raise InputError(f"{path} holds pairs already. Give it to add_corpus, or to mtfarm train.")
    if path.suffix.lower() in _BINARY:
        raise InputError(f"{path} cannot be read. Save it as plain text or HTML.")
    if format in _MARKED_UP:
        data = formats.gather(str(path), read_chunks(path))
        rows = formats.open_document(str(path), data, format, (lang, lang), encoding).lines
    else:
        rows = list(read_lines(path, encoding))
        rows = list(_unwrapped(rows, " " * spaces_words(lang))) if unwrap else rows
    if not (paragraphs := [text for row in rows if (text := _GAP.sub(" ", row).strip())]):
        raise InputError(f"{path} has no text.")
    return paragraphs


def sentences_in(paragraphs: Iterable[str], lang: str) -> Iterator[str]:
    for paragraph in paragraphs:
        marker, masked = mask_line(paragraph)
        for piece in split(masked, lang):
            if sentence := (marker + piece.fill(piece.spans)).strip():
                yield sentence
            marker = ""


def _by_name(folder: Path, lang: str, other: str) -> dict[str, Path]:
    """A folder's documents in a language, by their paths without suffixes or its code."""
    code, foreign = (
        re.compile(
            rf"(?i)(?:^|[._/-]){base_language(tag)}(?:[_-][a-z]{{2}}|[_-]han[st])?(?=$|[._/-])"
        )
        for tag in (lang, other)
    )
    found: dict[str, list[tuple[bool, Path]]] = {}
    for path in formats.shown_files(folder):
        name = path.relative_to(folder)
        name = name.with_suffix("") if name.suffix.lower() in compression.SUFFIXES else name
        if formats.format_of(name) in (*_MARKED_UP, "text"):
            name = name.with_suffix("")
        elif name.suffix and not code.fullmatch(name.suffix):
            continue
        key = code.sub("", name.as_posix(), 1).lstrip("._/-").casefold()
        if code.search(name.as_posix()) or not foreign.search(name.as_posix()):
            found.setdefault(key, []).append((not code.search(name.as_posix()), path))
    for (rank, one), (next_rank, another), *_ in (sorted(f) for f in found.values() if len(f) > 1):
        if rank == next_rank:
            raise InputError(
                f"{one} and {another} would have the same partner. Rename or move one."
            )
    return {key: min(files)[1] for key, files in found.items()}


def _unwrapped(rows: list[str], space: str) -> Iterator[str]:
    """In wrapped text, a full row goes on even into a capital."""
    lengths = sorted(len(row.strip()) for row in rows if row.strip())
    width = lengths[len(lengths) * 9 // 10] if lengths else 0
    sure = list(map(runs_on, rows, rows[1:]))
    wrapped = width <= _WRAPPED_WIDTH and sum(sure) >= _WRAPPED_SHARE * len(lengths)
    parts, size = [], 0
    for row, following, goes_on in zip(rows, [*rows[1:], ""], [*sure, False], strict=False):
        parts.append(row.strip())
        size += len(row) + 1
        full = following.strip() and len(row) + len(following.split()[0]) >= 0.9 * width
        joins = wrapped and (goes_on or (full and not ends_sentence(row)))
        if not joins or size + len(following) > MAX_LINE_CHARS:
            yield space.join(parts)
            parts, size = [], 0
