"""Where a machine keeps what mtfarm can make or fetch again."""

import os
from pathlib import Path


def user_cache() -> Path:
    """Raises `RuntimeError` for a user without a home."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mtfarm")
