"""Names such as `best:pl` and `best:en-pl`, which stand for one pair of a system."""

import re
from contextlib import suppress

from mtfarm.core.errors import InputError
from mtfarm.core.text.language_pairs import choose_pair
from mtfarm.db import names, views
from mtfarm.handles.system import System
from mtfarm.session import Session


def pair_named(session: Session, given: str, unknown: names.UnknownName) -> System:
    """Find the pair that `given` names, or else raise the error of its lookup as a whole name."""
    name, _, codes = given.rpartition(":")
    try:
        found = names.resolve(session.database, name, session.settings.project)
    except names.UnknownName:
        raise unknown from None
    if views.job(session.database, found.job_id).product != "system":
        raise unknown
    system = System._recorded(session, found.job_id, found.request)
    # Two languages come first, since `en-pl` is also the code of English in Poland.
    for dash in re.finditer("[-_]", codes):
        with suppress(InputError):
            return system.pair(codes[: dash.start()], codes[dash.end() :])
    return system.pair(*choose_pair(system.pairs, None, codes, system._label))
