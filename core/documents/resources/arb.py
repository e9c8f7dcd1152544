"""Flutter's Application Resource Bundles: JSON whose keys with an `@` are about the others."""

from functools import partial

from mtfarm.core.documents.resources import resources
from mtfarm.core.documents.resources.json import JsonFile


class ArbFile(JsonFile):
    format = "arb"


mark_up = partial(resources.mark_up, ArbFile)
merge = partial(resources.merge, ArbFile)
read_side = partial(resources.read_side, ArbFile)
declared_language = partial(resources.declared_language, ArbFile)
