"""Python runs this at start-up in the workers and runners that the tests start."""

import os

if "TOY_GPUS" in os.environ:
    import toy_gpus

    toy_gpus.install()

import toy_engine  # noqa: F401
import toy_jobs  # noqa: F401
