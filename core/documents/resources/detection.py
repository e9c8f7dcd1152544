"""Telling a file of messages from the settings and data that have the same suffix."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import regex

from mtfarm.core.documents.files import File, decoded_start
from mtfarm.core.documents.resources.shapes import Member, Role, Shape, names_language
from mtfarm.core.documents.resources.tree import Entry, Resource
from mtfarm.core.documents.resources.values import is_text
from mtfarm.core.errors import InputError

#: The names that tools give their own files.
_TOOLS = re.compile(
    r"""
    (?: package | composer | bower | deno | [jt]sconfig | angular | nx | lerna | turbo | renovate
    | vercel | firebase | manifest | appsettings | (?:docker-)?compose | mkdocs | pubspec | l10n
    | environment | codecov | crowdin | dependabot | plugin | _config | gradle | local | pom
    | application | bootstrap | log4j2? | logging | sonar | hibernate | openapi | swagger
    | devcontainer | schema | \..* | azure-pipelines
    | appveyor | cloudbuild | .* [.-] (?: lock | schema | conf | config )
    ) (?: [.-] .* )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MESSAGES = re.compile(r"(?i)message|string|translation|i18n|l10n|locale|lang|label|bundle|text")
#: Keys that only tools' files have, unless their value is a label.
_SIGNATURE = re.compile(
    r"openapi|swagger|asyncapi|apiVersion|lockfileVersion|manifest_version|compilerOptions|runs-on"
    r"|(?:dev|peer)Dependencies|require-dev|depends_on|\$ref|\$defs|additionalProperties|nbformat"
    r"|validations|forwardPorts|confinement|blank_issues_enabled"
)
_VERSION = re.compile(r"\d++\.\d++\.\d++\S*+")
#: A label starts with a capital or a letter without case, or has several words.
_LABEL = regex.compile(r"^\P{L}*+[\p{Lu}\p{Lo}]|\p{L}[,.!?]? \S")
#: A command, or a name such as a class's.
_CODE = re.compile(
    r"[a-z][\w./-]*+ .*(?:(?<= )--?[a-z]|&&|[\w.]/[\w*])|(?:npm|npx|yarn|pip|git|docker) |-[-\w]"
    r"|(?=\S*+\Z)[!-~]*(?:\w[\\_=:]\w|[a-z][A-Z].*[a-z][A-Z])"
)


def recognizes(syntax: type[Resource], name: str, start: bytes) -> bool:
    """Whether a file of this name, which starts with these bytes, has messages for people."""
    resource = syntax(File(name, decoded_start(start)))
    with suppress(InputError):  # The start may end anywhere, and what it has so far will do.
        resource.parse()
    shape, stem = Shape(resource, "en"), name.rpartition(".")[0]
    if any(map(_is_a_tools, resource.roots)):
        return False
    if shape.declared_languages() or shape.is_extension:
        return True
    votes = Counter(vote for root in resource.roots for vote in _votes(shape, root, ""))
    if _TOOLS.fullmatch(stem):
        return votes[True] >= max(9 * votes[False], 3)
    endings = (stem[found.end() :] for found in re.finditer(r"^|[._-]", stem))
    hints = "" if votes[False] else stem
    if any(names_language(ending, hints) for ending in endings):
        return True
    if _MESSAGES.search(stem):
        return 3 * votes[True] >= votes[False]
    return votes[True] >= max(votes[False], 1)


def _is_a_tools(root: Entry) -> bool:
    """Whether a document has a key that gives it away, or a package's name and version."""
    texts = {entry.key: entry.text or "" for entry in root.children or ()}
    if _VERSION.fullmatch(texts.get("version", "")) and texts.get("name", "").islower():
        return True
    return any(map(_has_signature, root.children or ()))


def _has_signature(entry: Entry) -> bool:
    if _SIGNATURE.fullmatch(entry.key) and not _has_label(entry):
        return True
    return any(map(_has_signature, entry.children or ()))


def _has_label(entry: Entry) -> bool:
    return bool(_LABEL.search(entry.text or "")) or any(map(_has_label, entry.children or ()))


def _votes(shape: Shape, parent: Entry, path: str) -> Iterator[bool]:
    """Yield for each value whether it speaks for messages. A lone small word says nothing."""
    for member in shape.members(parent, path):
        if not isinstance(member, Member):
            yield True
        elif member.role is not Role.CONTENT or member.entry.is_empty:
            continue
        elif member.entry.children is not None:
            votes = _votes(shape, member.entry, f"{path}.{member.key}")
            is_record = parent.is_list and _is_record(member.entry, is_top=not path)
            yield from (vote and not is_record for vote in votes)
        elif not is_text(member.key, text := member.entry.text or "", "en") or _CODE.match(
            text[:200]
        ):
            yield False
        elif _LABEL.search(text) or text == member.key:
            yield True


def _is_record(item: Entry, *, is_top: bool) -> bool:
    """Whether a list's item is a row of data: it has a number, or the file is only such rows."""
    keys = {entry.key for entry in item.children or ()}
    if keys & {"defaultMessage", "translation"}:
        return False
    return is_top or any(own.text is None and own.children is None for own in item.children or ())
