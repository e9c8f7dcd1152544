"""Python runs this at start-up in the workers and runners that the tests start."""

from toy_jobs import TOY_KINDS

from mtfarm.workers.kinds import KINDS

KINDS.update(TOY_KINDS)
