"""Where a farm keeps its state, from the environment or a home folder."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mtfarm.core.cache import user_cache
from mtfarm.core.errors import InputError
from mtfarm.core.host import Host

log = logging.getLogger(__name__)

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
    cache_bytes: int = 50 * 10**9

    @property
    def exists(self) -> bool:
        """False for a home that nothing has used yet."""
        return not self.home or (self.home / "mtfarm.db").exists()

    @property
    def pool_lock(self) -> Path:
        """The file that is locked by whoever runs a local farm's jobs."""
        assert self.home
        return self.home / "pool.lock"

    @classmethod
    def load(cls, home: str | os.PathLike[str] | None = None) -> "Settings":
        missing = [name for name in _SHARED if not os.environ.get(name)]
        if len(missing) == len(_SHARED):
            return cls.local(home or os.environ.get("MTFARM_HOME") or ".mtfarm")
        if missing:
            raise InputError(
                f"A shared farm needs all of {', '.join(_SHARED)}. Set {' and '.join(missing)}, "
                "or unset the rest to work on this machine alone."
            )
        database, broker, store = (os.environ[name] for name in _SHARED)
        if not broker.startswith(("redis://", "rediss://", "redis+socket://")):
            raise InputError("MTFARM_BROKER must look like redis://:password@host:6379/0.")
        _check_password("MTFARM_DB", database)
        _check_password("MTFARM_BROKER", broker)
        if "://" in store and {"@", "?"} & set(store):
            raise InputError(
                "MTFARM_STORE must hold no password, since logs show it. "
                "Use AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        if home:
            log.warning("Using the shared farm that MTFARM_DB names, and not the home %s.", home)
        store = store if "://" in store else str(Path(store).expanduser().absolute())
        try:
            cache = user_cache()
        except RuntimeError:
            raise InputError("This user has no home for a cache. Set XDG_CACHE_HOME.") from None
        return cls(database, store, cache, broker, **cls._amounts())

    @classmethod
    def local(cls, home: str | os.PathLike[str]) -> "Settings":
        home = Path(home).expanduser().absolute()
        database = f"sqlite:///{quote(str(home / 'mtfarm.db'))}"
        return cls(database, str(home / "store"), home / "cache", home=home, **cls._amounts())

    @classmethod
    def _amounts(cls) -> dict[str, Any]:
        return {
            "lease_seconds": _number("MTFARM_LEASE_SECONDS", cls.lease_seconds, 3),
            "checkpoint_seconds": _number("MTFARM_CHECKPOINT_SECONDS", cls.checkpoint_seconds, 0.1),
            "cache_bytes": round(_number("MTFARM_CACHE_GB", cls.cache_bytes / 1e9, 0.001) * 1e9),
        }


def _number(name: str, default: float, least: float) -> float:
    text = os.environ.get(name) or str(default)
    if not text.replace(".", "", 1).isdecimal() or float(text) < least:
        raise InputError(f"{name} must be a number, at least {least}, not {text!r}.")
    return float(text)


def _check_password(name: str, url: str) -> None:
    """A password is cut at such a sign, and errors would show its rest as a host or path."""
    user, at, _ = url.partition("://")[2].rpartition("@")
    if at and {"@", "/", "?", "#", "[", "]"} & set(user):
        raise InputError(
            f"The password in {name} has one of @ / ? # [ ]. Write it as in a URL: %40 for @, "
            "%2F for /, %3F for ?, %23 for #, and %5B and %5D for brackets."
        )
    if name == "MTFARM_BROKER" and "password=" in url:
        raise InputError(
            f"Give the password in {name} before the host, as in redis://:password@host."
        )
