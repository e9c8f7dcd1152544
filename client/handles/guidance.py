"""Keeping the glossary and the memory of a system that another is built on.

Whether a system has either is read from its jobs' parameters, so it need not have been made yet.
"""

from mtfarm.core.systems import ENGINES, System
from mtfarm.core.systems.combination import Combination
from mtfarm.db import views
from mtfarm.db.database import Database
from mtfarm.workers.job import Job, Ref
from mtfarm.workers.kinds.systems.guidance import Guide, MergeGuidance
from mtfarm.workers.kinds.tune.combination import Ensemble

_KEYS = ("glossary", "memory")


def merging(database: Database, guide: Guide, system: Ref) -> Job:
    """Return `guide`, merged with `system` if it would replace a glossary or memory of that."""
    replaces = any(guide.params[key] for key in _guidance_of(database, system.id))
    return MergeGuidance(guide, (system,)) if replaces else guide


def guided_ensemble(database: Database, members: tuple[Ref, ...]) -> Job:
    """Return the ensemble, with its members' glossaries and memories if they have any."""
    guided = any(_guidance_of(database, member.id) for member in members)
    return MergeGuidance(Ensemble(members), members) if guided else Ensemble(members)


def _guidance_of(database: Database, job_id: str) -> set[str]:
    """Which of a glossary and a memory this system has, or those that it is made of."""
    job = views.job(database, job_id)
    params, system = job.params, job.params.get("system", {})
    # An imported system has its tree in place of another job.
    found = {key for key in _KEYS if params.get(key) or system.get(key)}
    if "$job" in system:
        found |= _guidance_of(database, system["$job"])
    for part in [*params.get("members", ()), *params.get("parts", ())]:
        theirs = _guidance_of(database, part["$job"])
        # In a combination, a member's memory gives only that member's vote.
        votes = issubclass(ENGINES.get(job.traits["engine"], System), Combination)
        found |= theirs - {"memory"} if votes else theirs
    return found
