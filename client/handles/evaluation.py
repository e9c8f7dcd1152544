"""A handle to an evaluation, which prints as a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mtfarm.calls.arguments import FilePath
from mtfarm.core.errors import InputError
from mtfarm.core.text.compression import inner_suffix
from mtfarm.core.text.line_files import write_lines
from mtfarm.db import names, views
from mtfarm.files.destinations import is_stream
from mtfarm.files.origins import output_path
from mtfarm.files.outputs import drafting
from mtfarm.handles.contamination import contamination
from mtfarm.handles.handle import Handle
from mtfarm.report.page import PAGES, write_report
from mtfarm.report.score_table import ScoreTable


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Handle):
    """Scores of systems on one corpus, with their significance against the first system."""

    _systems: tuple[str, ...] = ()

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each system, in order.

        It has `system`, `warnings` and, for a metric such as `bleu`: the score `bleu`, half the
        width of its 95% interval `bleu_margin`, and `bleu_p`, which is `None` for the first system.
        """
        rows = []
        found = zip(self._result["systems"], self._labels(), self._contamination, strict=True)
        for system, label, flattering in found:
            row: dict[str, Any] = {"system": label}
            for metric, score in system["scores"].items():
                row[metric], row[f"{metric}_margin"] = score["score"], score["margin"]
                row[f"{metric}_p"] = score["p_value"]
            rows.append(row | {"warnings": system["warnings"] + flattering})
        return rows

    @property
    def signatures(self) -> dict[str, str]:
        """sacreBLEU's signature for each metric, to quote beside a score."""
        scores = self._result["systems"][0]["scores"]
        return {metric: score["signature"] for metric, score in scores.items()}

    def save(self, path: FilePath) -> None:
        """Write the table as .tex, .md, .csv or .tsv, or a report as .html.

        The report is one page with the scores, curves, jobs, and sentences side by side. It is
        also what a stream without a suffix gets, such as `-`.
        """
        suffix = inner_suffix(path := output_path(self, path))
        with drafting(self, path) as draft:
            if suffix in (".csv", ".tsv"):
                self._table().write_sheet(draft)
            elif suffix == ".tex":
                write_lines(draft, [self._table().latex()])
            elif suffix == ".md":
                write_lines(draft, [self._table().markdown()])
            elif suffix in PAGES or is_stream(path):
                write_report(self, draft)
            else:
                raise InputError(
                    f"{path} must end in .html for a report, or .tex, .md, .csv or .tsv for the "
                    "table."
                )

    def __str__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> ScoreTable:
        return ScoreTable(self.rows(), self.signatures)

    def _labels(self) -> list[str]:
        """What the call named its systems or, in another client, their last names.

        Systems that would share a label are told apart by their ids.
        """
        database, labels = self._session.database, list(self._systems)
        ids = [system["$job"] for system in views.job(database, self.id).params["systems"]]
        for job_id in () if labels else ids:
            request = names.resolve(database, job_id, self._session.settings.project).request
            labels.append((request and request.name) or views.job(database, job_id).subject)
        return [
            f"{label} ({job_id[:8]})" if labels.count(label) > 1 else label
            for label, job_id in zip(labels, ids, strict=True)
        ]

    @cached_property
    def _contamination(self) -> list[list[str]]:
        return contamination(self)
