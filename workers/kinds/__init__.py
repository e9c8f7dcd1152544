"""The job kinds that a worker can run. Each imports its algorithm only when it runs."""

import pkgutil
from importlib import import_module

from mtfarm.workers.job import KINDS as KINDS

# Importing a kind's module lists the kind.
for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
