"""The commands that find results and describe them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Annotated, Any

from typer import Option, Typer

import mtfarm
from mtfarm.cli.options import AsJson, Command, Home, Job, Project, open_session, print_json
from mtfarm.cli.summary import tell

app = Typer()

Row = Mapping[str, Any]

_SECTIONS = {
    "Corpora": ("corpus", "text"),
    "Models": ("system", "lm", "alignment"),
    "Translations": ("translation",),
}


@app.command(cls=Command)
def names(as_json: AsJson = False, home: Home = None, project: Project = None) -> None:
    """List the names, and the result that each stands for."""
    rows = mtfarm.Farm(session := open_session(home, project)).names()
    if as_json:
        print_json(rows)
    elif rows:
        columns = ["name", "product", "id", "status"]
        columns += ["project"] * any(row["project"] != session.settings.project for row in rows)
        _print_table({column: _short(row, column) for column in columns} for row in rows)
    else:
        tell(f"Nothing has a name in {session.database}.")


@app.command("list", cls=Command)
def list_results(
    kind: Annotated[
        list[str] | None,
        Option(
            help="corpus, text, model, system, lm, alignment, translation or score. Repeatable."
        ),
    ] = None,
    lang: Annotated[str | None, Option(help="A language of either side.")] = None,
    langs: Annotated[
        tuple[str, str] | None, Option(metavar="SOURCE TARGET", help="A direction.")
    ] = None,
    owner: Annotated[str | None, Option(help="A login or a project.")] = None,
    since: Annotated[str | None, Option(help="The first day, such as 2026-03-01.")] = None,
    until: Annotated[str | None, Option(help="The last day.")] = None,
    as_json: AsJson = False,
    home: Home = None,
    project: Project = None,
) -> None:
    """Find the corpora, models and scores of every project."""
    farm = mtfarm.Farm(session := open_session(home, project))
    kinds: Any = {"kind": kind} if kind else {}
    rows = farm.list(**kinds, lang=lang, langs=langs, owner=owner, since=since, until=until)
    if as_json:
        print_json(rows)
        return
    for title, products in _SECTIONS.items():
        if found := [_product(row) for row in rows if row["kind"] in products]:
            print(title)
            _print_table(found, "  ")
            print()
    _print_scores([row for row in rows if row["kind"] == "score"])
    if not rows:
        tell(f"No finished result in {session.database} matches.")


@app.command(cls=Command)
def show(job: Job, as_json: AsJson = False, home: Home = None, project: Project = None) -> None:
    """Describe a result: its settings, source files, inputs, scores and machine time."""
    found = mtfarm.Farm(open_session(home, project)).show(job)
    if as_json:
        print_json(found)
        return
    own, total = (_times(found[key]) for key in ("machine_seconds", "total_machine_seconds"))
    figures = {k: v for k, v in found["stats"].items() if not isinstance(v, dict | list)}
    facts = {
        "id": found["id"],
        "names": ", ".join(found["names"]),
        "subject": found["subject"] if found["subject"] not in found["names"] else "",
        "is": " ".join(filter(None, [_languages(found), found["product"] or "job"])),
        "made by": found["kind"],
        "status": found["status"],
        "owner": _owner(found),
        "date": found["date"],
        "source files": ", ".join(found["files"]),
        "machine time": own + f"; with its inputs, {total}" * (total != own) if total else "",
    }
    _print_pairs("", facts)
    _print_pairs("Settings", _spelled(found["settings"]))
    if found["inputs"]:
        print("Inputs")
        _print_table(map(_input, found["inputs"]), "  ")
        print()
    _print_pairs("Figures", _spelled(figures))
    _print_pairs("As trained", _spelled(found["stats"].get("recipe", {})))
    _print_scores(found["scores"])
    if found["recipe"] and found["recipe"].get("steps"):
        print("The steps that made it, from its recipe. With --json, their settings too")
        _print_table(map(_step, found["recipe"]["steps"]), "  ")


def _product(row: Row) -> Row:
    from rich.filesize import decimal

    return {
        "id": _short(row, "id"),
        "name": row["name"] or f"({row['subject']})",
        "kind": row["kind"],
        "engine": row["engine"] if row["engine"] != row["kind"] else None,
        "langs": _languages(row),
        "lines": None if row["lines"] is None else f"{row['lines']:,}",
        "size": row["bytes"] and decimal(row["bytes"]),
        "owner": _owner(row),
        "date": _short(row, "date"),
        "status": row["status"] if row["status"] != "done" else None,
    }


def _languages(row: Row) -> str:
    """Such as `en→de`, or for several pairs `en→pl,ru`."""
    targets: dict[str, list[str]] = {}
    for source, target in row.get("pairs", ()):
        targets.setdefault(source, []).append(target)
    several = " ".join(f"{source}→{','.join(own)}" for source, own in targets.items())
    return several or "→".join(row["langs"])


def _step(step: Row) -> Row:
    inputs = " ".join(given["id"][:8] for given in step["inputs"])
    files = ", ".join(step["files"])
    return {"id": _short(step, "id"), "kind": step["kind"], "inputs": inputs, "files": files}


def _input(row: Row) -> Row:
    label = row["name"] or f"({row['subject']})"
    return {"role": row["role"], "id": _short(row, "id"), "kind": row["product"], "name": label}


def _print_scores(rows: Sequence[Row]) -> None:
    """A table for each test set, since scores on different ones do not compare."""
    first = {corpus: n for n, corpus in enumerate(dict.fromkeys(r["corpus_id"] for r in rows))}
    in_order = sorted(rows, key=lambda row: first[row["corpus_id"]])
    for corpus_id, group in groupby(in_order, lambda row: row["corpus_id"]):
        scores, systems, headings = list(group), dict[str, dict[str, Any]](), dict[Any, str]()
        for row in scores:
            if (measure := (row["metric"], row["signature"])) not in headings:
                rivals = sum(metric == row["metric"] for metric, _ in headings)
                headings[measure] = row["metric"] + (f" ({rivals + 1})" if rivals else "")
            known = {"id": row["system_id"][:8], "system": row["system"]}
            systems.setdefault(row["system_id"], known)[headings[measure]] = f"{row['score']:.2f}"
        last = {row["system_id"]: row for row in scores}
        title = f"Scores on {scores[0]['corpus']} ({corpus_id[:8]}, {'→'.join(scores[0]['langs'])})"
        print(_printable(title))
        _print_table(
            (
                dict.fromkeys(["id", "system", *headings.values()])
                | cells
                | {"owner": _owner(last[key]), "date": _short(last[key], "date")}
                | {"warnings": " ".join(last[key]["warnings"])}
                for key, cells in systems.items()
            ),
            "  ",
        )
        print(
            *(f"  {name}: {signature}" for (_, signature), name in headings.items()), "", sep="\n"
        )


def _owner(row: Row) -> str:
    owner, project = row["owner"], row["project"]
    if project in (owner, "shared", None):
        return owner or ""
    return f"{owner} for {project}" if owner else project


def _times(seconds: Mapping[str, float]) -> str:
    def spelled(total: float) -> str:
        return f"{total:.1f} s" if total < 60 else str(timedelta(seconds=round(total)))

    return " and ".join(f"{spelled(total)} on {queue}" for queue, total in seconds.items() if total)


def _short(row: Row, column: str) -> Any:
    if column == "date":
        return row[column][:16].replace("T", " ")
    return row[column][:8] if column == "id" else row[column]


def _spelled(values: Row) -> dict[str, str]:
    """Each value as text, with a line for each item of one that is a dict."""
    spelled: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            spelled |= _spelled({f"{key}.{name}": item for name, item in value.items()})
        elif value is not None and value != []:
            spelled[key] = f"{value:.6g}" if isinstance(value, float) else str(value)
    return spelled


def _print_pairs(title: str, values: Row) -> None:
    if shown := {key: value for key, value in values.items() if value}:
        width, indent = max(map(len, shown)), "  " if title else ""
        lines = (_printable(f"{indent}{key:{width}}  {value}") for key, value in shown.items())
        print(*filter(None, [title, *lines]), "", sep="\n")


def _print_table(rows: Iterable[Row], indent: str = "") -> None:
    """Print the columns that are not empty, unwrapped so that names can be copied."""
    from rich.cells import cell_len, set_cell_size

    cells = [{key: _printable(str(value or "")) for key, value in row.items()} for row in rows]
    columns = [key for key in cells[0] if any(row[key] for row in cells)]
    cells.insert(0, {key: key for key in columns})
    widths = {key: max(cell_len(row[key]) for row in cells) for key in columns}
    for row in cells:
        print(indent + "  ".join(set_cell_size(row[key], widths[key]) for key in columns).rstrip())


def _printable(text: str) -> str:
    """A file's name may hold a line break, or a terminal's escape."""
    return "".join(character if character.isprintable() else " " for character in text)
