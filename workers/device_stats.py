"""The stats that say what a job ran on: `device`, `search`, `precision` and `fallbacks`.

The first three are names, and a job that gathers others lists the distinct ones with commas.
`fallbacks` has a sentence for each faster path that gave way. The client shows those as warnings.
A job that 0.1.0 ran has none of these keys.
"""

from collections.abc import Iterable

from mtfarm.workers.job import Json

_NAMES = "device", "search", "precision"


def gathered(reports: Iterable[Json]) -> Json:
    """These keys for all the reports, or stats, together."""
    reports = list(reports)
    stats: Json = {}
    for key in _NAMES:
        if names := {name for r in reports if r.get(key) for name in r[key].split(", ")}:
            stats[key] = ", ".join(sorted(names))
    fallbacks = (sentence for report in reports for sentence in report.get("fallbacks", ()))
    return stats | {"fallbacks": list(dict.fromkeys(fallbacks))}


def fallbacks_of(reports: Iterable[Json]) -> Json:
    """Only the `fallbacks`, and only if there are any."""
    fallbacks = gathered(reports)["fallbacks"]
    return {"fallbacks": fallbacks} if fallbacks else {}


def queue_report(queue: str) -> Json:
    """The report of a job that has scored with language models or joint models on this queue."""
    if queue != "gpu":
        return {"device": "cpu"}
    from mtfarm.core.neural.device import best_device, device_name

    return {"device": device_name(best_device()), "precision": "float32"}
