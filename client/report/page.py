"""An evaluation as one HTML page. It holds its data as JSON, and `report.js` draws it."""

import json
from importlib.resources import files
from itertools import islice
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from mtfarm.core.errors import InputError
from mtfarm.core.metrics.registry import METRICS
from mtfarm.core.systems import ENGINES, System
from mtfarm.core.text.compression import inner_suffix
from mtfarm.core.text.line_files import write_lines
from mtfarm.db import views
from mtfarm.files.destinations import is_stream
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.handle import Handle
from mtfarm.workers.job import Job, Json, Ref
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.evaluate.scores import MapAttention, ScoreSentences
from mtfarm.workers.kinds.translate.review import Review, worst_first
from mtfarm.workers.records import read_records
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.handles.evaluation import Evaluation

#: The page shows at most this many sentences, and the attention for this many.
MAX_LINES, MAPPED_LINES = 20_000, 100

PAGES = ".html", ".htm"

#: The products that the graph shows. Every other job's time goes to the first that needed it.
_SHOWN = "corpus", "alignment", "lm", "system", "evaluation"


def check_page(path: Path) -> Path:
    if inner_suffix(path) not in PAGES and not is_stream(path):
        raise InputError(f"A report is a web page, so {path} must end in .html.")
    return path


def write_report(evaluation: "Evaluation", path: Path, trained: Handle | None = None) -> None:
    """Write the page. Given the result of `train`, it also shows the plan and the choice."""
    session, top = evaluation._session, trained or evaluation
    data = _scores_and_sentences(evaluation, top._label)
    steps = views.experiment(session.database, top.id)
    story = trained and {key: trained.stats[key] for key in ("chosen", "plan", "why", "dropped")}
    data |= {"title": top._label, "story": story, "jobs": _graph(steps)}
    data["curves"] = [curve for step in steps if (curve := _curve(step))]
    page = files("mtfarm.report")
    parts = {part: (page / f"report.{part}").read_text("utf-8") for part in ("html", "css", "js")}
    # With no "<" in it, the data can neither end its script element nor open a comment.
    content = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    write_lines(path, [Template(parts.pop("html")).substitute(parts, data=content)])


def _scores_and_sentences(evaluation: "Evaluation", subject: str) -> Json:
    """Gather the page's data. Every job is submitted before the first is waited for."""
    session, rows = evaluation._session, evaluation.rows()
    params = views.job(session.database, evaluation.id).params
    corpus = Corpus._recorded(session, params["corpus"]["$job"])._ref
    systems = [Handle._recorded(session, job["$job"])._ref for job in params["systems"]]
    translations = tuple(Ref(job["$job"]) for job in params["translations"])

    def ask(job: Job) -> Handle:
        return Handle._ask(session, job, subject)

    def records(job: Handle, name: str) -> list[Any]:
        return list(read_records(session.store, job._result[name]))

    scores = ask(ScoreSentences(corpus, translations, params["settings"]["lowercase"], MAX_LINES))
    reviews, maps = [], {}
    for row, system, translation in zip(rows, systems, translations, strict=True):
        stats, task = session.wait(translation.id).stats, (system, Side(corpus, 0), translation)
        kind = ENGINES.get(system.traits.engine or "", System)
        timed = stats["seconds"] and not kind.by_place
        row["speed"] = stats["lines"] / stats["seconds"] if timed else None
        reviews.append(ask(Review(*task)))
        if kind.scores:
            maps[row["system"]] = ask(MapAttention(*task, MAPPED_LINES))
    texts = [*session.result(corpus.id)["sides"][:2], *(session.result(t.id) for t in translations)]
    source, reference, *outputs = (
        list(islice(read_text(session.store, text), MAX_LINES)) for text in texts
    )
    return {
        "langs": [text["lang"] for text in texts[:2]],
        "lines": texts[0]["lines"],
        "metrics": [
            {"key": key, "name": METRICS[key].title, "sign": METRICS[key].sign, "signature": text}
            for key, text in evaluation.signatures.items()
        ],
        "rows": rows,
        "source": source,
        "reference": reference,
        "outputs": outputs,
        "chrf": records(scores, "chrf"),
        "lengths": scores._result["lengths"],
        "attention": [
            {"system": name, "maps": found}
            for name, job in maps.items()
            if (found := records(job, "maps"))
        ],
        "reviews": [
            [
                [line, {"reason": ". ".join(reasons), "fault": fault}]
                for line, _, _, reasons, fault, _ in worst_first(session.store, job._result)
                if line < MAX_LINES
            ]
            for job in reviews
        ],
    }


def _curve(step: Json) -> Json | None:
    """The learning curve of a neural model, or the dev score of each iteration of a tuning."""
    stats = step["stats"] or {}
    if step["kind"] == "tune":
        metric = next(key for key in METRICS if key in stats["iterations"][0])
        points = [[n, iteration[metric]] for n, iteration in enumerate(stats["iterations"], 1)]
        axes = "iteration", f"dev {METRICS[metric].title}"
    elif step["kind"] in ("train_nmt", "train_neural_lm", "train_joint") and stats["curve"]:
        metric = "dev_bleu" if step["kind"] == "train_nmt" else "dev_perplexity"
        points = [[point["seconds"] / 60, point[metric]] for point in stats["curve"]]
        axes = "minutes", "dev BLEU, greedy" if metric == "dev_bleu" else "dev perplexity"
    else:
        return None
    return {"title": step["label"], "x": axes[0], "y": axes[1], "points": points}


def _graph(steps: list[Json]) -> list[Json]:
    """The shown jobs, each after its inputs, with the steps that were run for it."""
    by_id, nodes, counted = {step["id"]: step for step in steps}, dict[str, Json](), set[str]()
    for step in steps:
        if step["product"] not in _SHOWN:
            continue
        unnamed = step["label"] == steps[-1]["label"] and step["product"] in ("alignment", "lm")
        label = step["product"].replace("lm", "language model") if unnamed else step["label"]
        node: dict[str, Any] = {"label": label, "kind": step["kind"], "number": len(nodes)}
        own, inputs, pending, reached = [step], set(), list(step["inputs"]), set()
        while pending:
            if (job_id := pending.pop()) in nodes:
                inputs.add(nodes[job_id]["number"])
            elif job_id not in reached:
                reached.add(job_id)
                pending += by_id[job_id]["inputs"]
        own += [by_id[job_id] for job_id in reached - counted]
        counted |= reached
        ran = [job for job in own if job["seconds"] is not None]
        node |= {"seconds": sum(job["seconds"] for job in ran), "jobs": len(ran)}
        node["reused"] = sum(job["reused"] for job in ran)
        nodes[step["id"]] = node | {"inputs": sorted(inputs)}
    return list(nodes.values())
