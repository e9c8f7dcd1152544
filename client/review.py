"""The segments of a translation that most need a look."""

from dataclasses import dataclass

from mtfarm.arguments import FilePath, check_path
from mtfarm.core.text.spreadsheets import write_table

_PRINTED = 10


@dataclass(frozen=True)
class Doubt:
    """The first line is 1. In a document, `line` counts the segments of that `file`."""

    line: int
    reason: str
    source: str
    translation: str
    file: str | None = None


class Review(list[Doubt]):
    """A list, with the segment that is most likely to be wrong first."""

    def save(self, path: FilePath) -> None:
        """Write it as CSV or TSV for a spreadsheet."""
        place = ["file", "segment"] if any(doubt.file for doubt in self) else ["line"]
        rows = (
            (d.file, d.line, d.reason, d.source, d.translation)[-3 - len(place) :] for d in self
        )
        write_table(check_path(path), [*place, "reason", "source", "translation"], rows)

    def __str__(self) -> str:
        rows = [
            f"{f'{d.file}, segment' if d.file else 'Line'} {d.line}: {d.reason}\n"
            f"  {d.source}\n  {d.translation}"
            for d in self[:_PRINTED]
        ]
        more = [f"And {len(self) - _PRINTED:,} more."] * (len(self) > _PRINTED)
        return "\n".join(rows + more) or "Nothing to check."
