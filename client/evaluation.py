"""A handle to an evaluation, which prints as a table."""

import html
from dataclasses import dataclass
from typing import Any

from mtfarm.arguments import FilePath, check_path
from mtfarm.core.metrics.settings import METRICS
from mtfarm.db import requests, views
from mtfarm.handle import Handle
from mtfarm.report import write_report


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
        for label, system in zip(self._labels(), self._result["systems"], strict=True):
            row: dict[str, Any] = {"system": label}
            for metric, score in system["scores"].items():
                row[metric], row[f"{metric}_margin"] = score["score"], score["margin"]
                row[f"{metric}_p"] = score["p_value"]
            rows.append(row | {"warnings": system["warnings"]})
        return rows

    @property
    def signatures(self) -> dict[str, str]:
        """sacreBLEU's signature for each metric, to quote beside a score."""
        scores = self._result["systems"][0]["scores"]
        return {metric: score["signature"] for metric, score in scores.items()}

    def save(self, path: FilePath) -> None:
        """Write a report as one HTML page: the scores, curves, jobs, and sentences side by side."""
        write_report(self, check_path(path))

    def __str__(self) -> str:
        from rich.cells import cell_len, set_cell_size

        rows, signatures = self.rows(), self.signatures
        table = [["system", *(METRICS[metric] for metric in signatures)]]
        table += [[row["system"], *(_cell(row, metric) for metric in signatures)] for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        lines = ["   ".join(map(set_cell_size, cells, widths)).rstrip() for cells in table]
        notes = [f"Warning for {row['system']}: {text}" for row in rows for text in row["warnings"]]
        notes += [f"{METRICS[metric]}: {signature}" for metric, signature in signatures.items()]
        return "\n".join([*lines, "", *notes])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def _labels(self) -> list[str]:
        """What the call named its systems or, in another client, their last names."""
        if self._systems:
            return list(self._systems)
        database, labels = self._session.database, []
        for system in views.job(database, self.id).params["systems"]:
            job_id, request = requests.resolve(database, system["$job"])
            labels.append((request and request.name) or views.job(database, job_id).subject)
        return labels


def _cell(row: dict[str, Any], metric: str) -> str:
    p_value = row[f"{metric}_p"]
    score = f"{row[metric]:.2f} ± {row[f'{metric}_margin']:.2f}"
    return score if p_value is None else f"{score} (p={p_value:.3f})"
