"""The report of a system with several pairs: a table of their scores, and a link to each one's."""

from html import escape
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from mtfarm.core.auto.choice import SCORED_BEFORE
from mtfarm.core.errors import InputError
from mtfarm.core.text.compression import inner_suffix
from mtfarm.core.text.language_pairs import Pair
from mtfarm.core.text.line_files import write_lines
from mtfarm.files.destinations import is_stream
from mtfarm.handles.handle import Handle

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{css}</style>
<h1>{title}</h1>
<p class="quiet">Each pair has its own dev and test sets, so the rows do not compare.{note}</p>
<table>
<tr><th>Report</th><th>Chosen system</th><th>BLEU on dev</th><th>BLEU on test</th></tr>
{rows}
</table>"""


def page_of_pair(index: Path, pair: Pair) -> Path:
    """Return `report.en-pl.html` for `report.html`."""
    if is_stream(index):
        raise InputError("The report of several pairs is a page for each, so give it a file.")
    end = index.name.lower().rindex(inner_suffix(index))
    return index.with_name(f"{index.name[:end]}.{'-'.join(pair)}{index.name[end:]}")


def write_index(system: Handle, index: Path, draft: Path) -> None:
    """Write the page that will be at `index`."""
    rows = []
    for row in system.stats["pairs"]:
        link = quote(bytes(Path(page_of_pair(index, (row["source"], row["target"])).name)))
        cells = [f'<a href="{link}">{row["source"]}→{row["target"]}</a>', row["chosen"]]
        cells += [f"{row[key]:.2f}" for key in ("dev_bleu", "test_bleu")]
        rows.append(f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>")
    css = (files("mtfarm.report") / "report.css").read_text("utf-8")
    note = f" {SCORED_BEFORE}" * any(row.get("taken_back") for row in system.stats["pairs"])
    page = _PAGE.format(title=escape(system._label), css=css, note=note, rows="\n".join(rows))
    write_lines(draft, [page])
