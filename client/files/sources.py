"""What a file that is given to `translate` is: its format, and which pair of languages it needs."""

from pathlib import Path

from mtfarm.core.documents.formats import FORMATS, format_of, format_of_pairs, is_plain_text
from mtfarm.core.documents.project.paths import PROGRAM_SUFFIXES, language_of
from mtfarm.core.documents.project.project import Project
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.binary_files import refuse_binary

#: The formats whose files are told from settings and data only by a guess.
_MESSAGE_FILES = "json", "yaml", "properties"


def document_format(path: Path, langs: tuple[str, ...]) -> str | None:
    """Return a document's format, or `None` for lines of text. Refuse any other structure."""
    suffix, format = compression.inner_suffix(path), format_of(path)
    if format and FORMATS[format].translates:
        return format
    if (format and FORMATS[format].columns) or not path.exists():
        return None
    refuse_binary(path)
    if not format and is_plain_text(path, langs):
        return None
    as_text = 'If it has only a sentence on each line, give format="text".'
    if format or format_of_pairs(path) != "table":
        raise InputError(
            f"{path} is a memory or a corpus, not a document. To translate its sources, add it "
            f"with add_corpus and translate that corpus. {as_text * (format == 'table')}".strip()
        )
    if like := [name for name in _MESSAGE_FILES if suffix in FORMATS[name].suffixes]:
        raise InputError(
            f"{path} does not look like a file of texts to translate. "
            f'If it is one, give format="{like[0]}".'
        )
    if (lang := language_of(suffix[1:])) and lang not in PROGRAM_SUFFIXES:
        as_text = f"If {suffix} means that it is in {lang}, use another system. {as_text}"
    raise InputError(
        f"{path} has a format that mtfarm does not know, and translating it as prose would damage "
        f"its structure. Convert it to XLIFF. {as_text}"
    )


def pair_for(path: Path, pairs: list[tuple[str, str]], encoding: str | None) -> tuple[str, str]:
    """Return the one of a system's pairs whose target is the language of this catalogue."""
    if path.is_file() and (format := format_of(path)) and FORMATS[format].is_bilingual:
        for pair in pairs:
            project = Project(path, pair, format_of, encoding)
            if project.is_target(project.members[0]):
                return pair
    source, target = pairs[0]
    raise InputError(
        f"This system has several pairs, and {path} is not in the language of just one. Choose "
        f'one with .pair("{source}", "{target}"), or with :{target} after its name in a command.'
    )
