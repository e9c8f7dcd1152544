"""Python runs this at start-up in the workers and runners that the tests start."""

import toy_jobs  # noqa: F401
