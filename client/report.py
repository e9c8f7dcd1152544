"""An evaluation as one HTML page. It holds its data as JSON, and `page/report.js` draws it."""

import json
from importlib.resources import files
from itertools import islice
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from mtfarm.core.metrics.settings import METRICS
from mtfarm.core.text.reading import write_lines
from mtfarm.db import views
from mtfarm.handle import Handle
from mtfarm.products import Corpus
from mtfarm.workers.job import Json, Ref
from mtfarm.workers.kinds.corpora import Side
from mtfarm.workers.kinds.evaluation import MapAttention, ScoreSentences
from mtfarm.workers.kinds.reviewing import Review
from mtfarm.workers.language_models import NEURAL
from mtfarm.workers.records import read_records
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.evaluation import Evaluation

#: The page shows at most this many sentences, and the attention for this many.
MAX_LINES, MAPPED_LINES = 20_000, 100

#: The products that the graph shows. Every other job's time goes to the first that needed it.
_SHOWN = "corpus", "alignment", "lm", "system", "evaluation"


def write_report(evaluation: "Evaluation", path: Path, trained: Handle | None = None) -> None:
    """With the system from `train` that it judged, the page also tells that system's story."""
    session, rows, top = evaluation._session, evaluation.rows(), trained or evaluation
    params = views.job(session.database, evaluation.id).params
    corpus, translations = (
        Corpus._recorded(session, params["corpus"]["$job"])._ref,
        [Ref(job["$job"]) for job in params["translations"]],
    )
    scores = Handle._ask(
        session,
        ScoreSentences(corpus, tuple(translations), params["settings"]["lowercase"], MAX_LINES),
        top._label,
    )
    reviews = [
        Handle._ask(session, Review(Ref(system["$job"]), Side(corpus, 0), translation), top._label)
        for system, translation in zip(params["systems"], translations, strict=True)
    ]
    maps = {}
    for row, translation, system in zip(rows, translations, params["systems"], strict=True):
        stats, traits = (
            session.wait(translation.id).stats,
            views.job(session.database, system["$job"]).traits,
        )
        timed = stats["seconds"] and traits["engine"] != "outputs"
        row["speed"] = stats["lines"] / stats["seconds"] if timed else None
        if traits["engine"] in NEURAL:
            job = MapAttention(Ref(system["$job"]), Side(corpus, 0), translation, MAPPED_LINES)
            maps[row["system"]] = Handle._ask(session, job, top._label)
    texts = [*session.result(corpus.id)["sides"][:2], *(session.result(t.id) for t in translations)]
    source, reference, *outputs = (
        list(islice(read_text(session.store, text), MAX_LINES)) for text in texts
    )
    steps = views.experiment(session.database, top.id)
    data = {
        "title": top._label,
        "langs": [text["lang"] for text in texts[:2]],
        "lines": texts[0]["lines"],
        "story": {key: trained.stats[key] for key in ("chosen", "plan", "why", "dropped")}
        if trained
        else None,
        "metrics": [
            {"key": k, "name": METRICS[k], "signature": s} for k, s in evaluation.signatures.items()
        ],
        "rows": rows,
        "curves": [curve for step in steps if (curve := _curve(step))],
        "jobs": _graph(steps),
        "source": source,
        "reference": reference,
        "outputs": outputs,
        "chrf": list(read_records(session.store, scores._result["chrf"])),
        "lengths": scores._result["lengths"],
        "attention": [
            {"system": system, "maps": found}
            for system, job in maps.items()
            if (found := list(read_records(session.store, job._result["maps"])))
        ],
        "reviews": [
            [[line, ". ".join(reasons)] for line, *_, reasons in found if line < MAX_LINES]
            for found in (read_records(session.store, job._result["lines"]) for job in reviews)
        ],
    }
    parts = {
        part: (files("mtfarm") / "page" / f"report.{part}").read_text("utf-8")
        for part in ("html", "css", "js")
    }
    # With no "<" in it, the data can neither end its script element nor open a comment.
    content = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    write_lines(path, [Template(parts.pop("html")).substitute(parts, data=content)])


def _curve(step: Json) -> Json | None:
    """The learning curve of a neural model, or the dev score of each iteration of a tuning."""
    stats = step["stats"] or {}
    if step["kind"] == "tune":
        metric = next(key for key in METRICS if key in stats["iterations"][0])
        points = [[n, iteration[metric]] for n, iteration in enumerate(stats["iterations"], 1)]
        axes = "iteration", f"dev {METRICS[metric]}"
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
        nodes[step["id"]] = node | {
            "reused": sum(job["reused"] for job in ran),
            "inputs": sorted(inputs),
        }
    return list(nodes.values())
