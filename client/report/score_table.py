"""An evaluation's scores as a table: in plain text, HTML, Markdown, LaTeX or for a spreadsheet."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtfarm.core.metrics.registry import METRICS
from mtfarm.core.text.spreadsheets import write_table

#: LaTeX marks the p-values below this.
_SIGNIFICANCE = 0.05

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # The end of the row before would take these.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)


@dataclass(frozen=True)
class ScoreTable:
    rows: list[dict[str, Any]]
    signatures: dict[str, str]

    def text(self) -> str:
        from rich.cells import cell_len, set_cell_size

        table = self._cells()
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        lines = ["   ".join(map(set_cell_size, cells, widths)).rstrip() for cells in table]
        return "\n".join([*lines, "", *self._notes()])

    def html(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            inner = (f'<{tag} style="text-align:left">{html.escape(c)}</{tag}>' for c in cells)
            return f"<tr>{''.join(inner)}</tr>"

        header, *body = self._cells()
        rows = "".join(row("td", cells) for cells in body)
        notes = "<br>".join(map(html.escape, self._notes()))
        table = f"<table><thead>{row('th', header)}</thead><tbody>{rows}</tbody></table>"
        return f"{table}<p><small>{notes}</small></p>"

    def markdown(self) -> str:
        header, *body = ([_markdown(cell) for cell in cells] for cells in self._cells())
        lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body)]
        return "\n".join([*lines, "", *(f"- {_markdown(note)}" for note in self._notes())])

    def latex(self) -> str:
        header = ["System", *(METRICS[metric].title for metric in self.signatures)]
        body = [
            [row["system"].translate(_LATEX), *(self._latex(row, m) for m in self.signatures)]
            for row in self.rows
        ]
        top, *rest = (" & ".join(cells) + r" \\" for cells in (header, *body))
        legend = r"$\pm$ is half the width of the 95\% bootstrap interval."
        if len(self.rows) > 1:
            legend += rf" Bold is best. $\dagger$: $p < {_SIGNIFICANCE}$ against the first row."
        notes = [legend, *(note.translate(_LATEX) for note in self._notes()[1:])]
        lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}", r"\centering"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\toprule", top, r"\midrule"]
        lines += [*rest, r"\bottomrule", r"\end{tabular}", r"\par\smallskip", r"{\scriptsize"]
        return "\n".join([*lines, *(rf"{note}\par" for note in notes), "}", r"\end{table}"])

    def write_sheet(self, path: Path) -> None:
        signatures = {f"{metric}_signature": text for metric, text in self.signatures.items()}
        rows = [row | {"warnings": " ".join(row["warnings"])} | signatures for row in self.rows]
        write_table(path, list(rows[0]), (list(row.values()) for row in rows))

    def _cells(self) -> list[list[str]]:
        body = ([row["system"], *(_cell(row, m) for m in self.signatures)] for row in self.rows)
        return [["system", *(METRICS[metric].title for metric in self.signatures)], *body]

    def _notes(self) -> list[str]:
        """The legend, the warnings and the signatures."""
        legend = "± is half the width of the 95% bootstrap interval."
        notes = [legend + " p is against the first row." * (len(self.rows) > 1)]
        notes += [f"Warning for {r['system']}: {text}" for r in self.rows for text in r["warnings"]]
        return notes + [f"{METRICS[key].title}: {text}" for key, text in self.signatures.items()]

    def _latex(self, row: dict[str, Any], metric: str) -> str:
        best = (min if METRICS[metric].lower_is_better else max)(r[metric] for r in self.rows)
        score, p_value = f"{row[metric]:.2f}", row[f"{metric}_p"]
        if len(self.rows) > 1 and score == f"{best:.2f}":
            score = rf"\textbf{{{score}}}"
        mark = r"$^\dagger$" * (p_value is not None and p_value < _SIGNIFICANCE)
        return rf"{score} $\pm$ {row[f'{metric}_margin']:.2f}{mark}"


def _cell(row: dict[str, Any], metric: str) -> str:
    p_value = row[f"{metric}_p"]
    score = f"{row[metric]:.2f} ± {row[f'{metric}_margin']:.2f}"
    return score if p_value is None else f"{score} (p={p_value:.3f})"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
