"""The segments of a translation that most need a look."""

from dataclasses import dataclass, field

from mtfarm.calls.arguments import FilePath
from mtfarm.core.text.spreadsheets import write_table
from mtfarm.db.store import Store
from mtfarm.files.destinations import destination
from mtfarm.files.outputs import saving

_PRINTED = 10


@dataclass(frozen=True)
class Doubt:
    """The first line is 1. In a document, `line` is a line of the translated `file`.

    `context` is a message's own, such as its `msgctxt`. A `fault` has failed the check, and has a
    `score` of 1 or more. Any other is merely doubtful. If the memory has a near match, `match` is
    the approved translation of `match_source`, whose `similarity` to the source is from 0 to 1.
    """

    line: int
    reason: str
    source: str
    translation: str
    file: str | None = None
    context: str = ""
    fault: bool = field(default=False, compare=False)
    score: float = field(default=0.0, compare=False)
    match_source: str | None = field(default=None, compare=False)
    match: str | None = field(default=None, compare=False)
    similarity: float | None = field(default=None, compare=False)


class Review(list[Doubt]):
    """A list, with the segment that is most likely to be wrong first."""

    #: Knows the sheets that were written before.
    _store: Store | None = None

    def save(self, path: FilePath) -> None:
        """Write it as CSV or TSV for a spreadsheet. One that was edited is kept as a backup."""
        file, in_files = destination(path), any(doubt.file for doubt in self)
        fields = ["file", "line"] if in_files else ["line"]
        fields += ["context"] * any(doubt.context for doubt in self)
        fields += ["reason", "source", "translation", "fault", "score"]
        fields += ["similarity", "match_source", "match"] * any(doubt.match for doubt in self)
        rows = ([getattr(doubt, name) for name in fields] for doubt in self)
        with saving(self._store) as save:
            write_table(save.draft(file), fields, rows)

    def __getstate__(self) -> None:
        """A copy for another process is only the list."""

    def __str__(self) -> str:
        rows = [
            f"{f'{d.file}:' if d.file else 'Line '}{d.line}"
            f"{' (fault)' * d.fault}: {d.reason}\n  {d.source}\n  {d.translation}"
            + (f"\n  {d.similarity:.0%} match: {d.match_source}\n  {d.match}" if d.match else "")
            for d in self[:_PRINTED]
        ]
        more = [f"And {len(self) - _PRINTED:,} more."] * (len(self) > _PRINTED)
        return "\n".join(rows + more) or "Nothing to check."
