"""Where a farm keeps its state, from the environment or a home folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from mtfarm.core.errors import InputError
from mtfarm.core.host import Host

QUEUES = ("cpu", "gpu")

_SHARED = ("MTFARM_DB", "MTFARM_BROKER", "MTFARM_STORE")


@dataclass(frozen=True)
class Settings:
    """A shared farm has a `broker` and no `home`. A local one is the other way round."""

    database: str = field(repr=False)
    store: str
    cache: Path
    broker: str | None = field(default=None, repr=False)
    home: Path | None = None
    lease_seconds: float = 20.0
    checkpoint_seconds: float = Host.checkpoint_seconds

    @property
    def exists(self) -> bool:
        """False for a home that nothing has used yet."""
        return not self.home or (self.home / "mtfarm.db").exists()

    @classmethod
    def load(cls, home: str | os.PathLike[str] | None = None) -> "Settings":
        lease = _seconds("MTFARM_LEASE_SECONDS", cls.lease_seconds, least=3)
        checkpoint = _seconds("MTFARM_CHECKPOINT_SECONDS", cls.checkpoint_seconds, least=0.1)
        missing = [name for name in _SHARED if not os.environ.get(name)]
        if len(missing) == len(_SHARED):
            home = Path(home or os.environ.get("MTFARM_HOME") or ".mtfarm").expanduser().absolute()
            database = f"sqlite:///{quote(str(home / 'mtfarm.db'))}"
            return cls(database, str(home / "store"), home / "cache", None, home, lease, checkpoint)
        if missing:
            raise InputError(
                f"A shared farm needs all of {', '.join(_SHARED)}. Set {' and '.join(missing)}, "
                "or unset the rest to work on this machine alone."
            )
        database, broker, store = (os.environ[name] for name in _SHARED)
        if not broker.startswith(("redis://", "rediss://", "redis+socket://")):
            raise InputError("MTFARM_BROKER must look like redis://:password@host:6379/0.")
        store = store if "://" in store else str(Path(store).expanduser().absolute())
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mtfarm"
        return cls(database, store, cache, broker, None, lease, checkpoint)


def _seconds(name: str, default: float, least: float) -> float:
    text = os.environ.get(name) or str(default)
    if not text.replace(".", "", 1).isdecimal() or float(text) < least:
        raise InputError(f"{name} must be a number of seconds, at least {least}, not {text!r}.")
    return float(text)
