"""Where a farm keeps its state, from the environment or a home folder."""

import getpass
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mtfarm.core.errors import InputError
from mtfarm.core.io.cache import user_cache
from mtfarm.core.io.host import Host

QUEUES = ("cpu", "gpu")

#: The project of a local home, unless another is chosen.
HOME_PROJECT = "shared"
MAX_PROJECT = 100

_SHARED = ("MTFARM_DB", "MTFARM_BROKER", "MTFARM_STORE")


@dataclass(frozen=True)
class Settings:
    """A shared farm has a `broker` and no `home`. A local one is the other way round."""

    database: str = field(repr=False)
    store: str
    cache: Path
    broker: str | None = field(default=None, repr=False)
    home: Path | None = None
    project: str = HOME_PROJECT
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
    def load(
        cls, home: str | os.PathLike[str] | None = None, project: str | None = None
    ) -> "Settings":
        """A `home` that is given wins over the shared farm, which wins over MTFARM_HOME."""
        if home is not None:
            return cls.local(home, project)
        missing = [name for name in _SHARED if not os.environ.get(name)]
        if len(missing) == len(_SHARED):
            return cls.local(os.environ.get("MTFARM_HOME") or ".mtfarm", project)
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
        store = store if "://" in store else str(Path(store).expanduser().absolute())
        try:
            cache = user_cache()
        except RuntimeError:
            raise InputError("This user has no home for a cache. Set XDG_CACHE_HOME.") from None
        return cls(
            database, store, cache, broker, None, _project(project, login()), **cls._amounts()
        )

    @classmethod
    def local(cls, home: str | os.PathLike[str], project: str | None = None) -> "Settings":
        if not isinstance(home, str | os.PathLike) or not os.fspath(home):
            raise InputError(f"home must be the path of a folder, not {home!r:.80}.")
        home, project = Path(home).expanduser().absolute(), _project(project, HOME_PROJECT)
        database = f"sqlite:///{quote(str(home / 'mtfarm.db'))}"
        store, cache = str(home / "store"), home / "cache"
        return cls(database, store, cache, None, home, project, **cls._amounts())

    @classmethod
    def _amounts(cls) -> dict[str, Any]:
        return {
            "lease_seconds": _number("MTFARM_LEASE_SECONDS", cls.lease_seconds, 3),
            "checkpoint_seconds": _number("MTFARM_CHECKPOINT_SECONDS", cls.checkpoint_seconds, 0.1),
            "cache_bytes": round(_number("MTFARM_CACHE_GB", cls.cache_bytes / 1e9, 0.001) * 1e9),
        }


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user that has only a number.
        return str(os.getuid())


def _project(given: str | None, default: str) -> str:
    project = (os.environ.get("MTFARM_PROJECT") or default) if given is None else given
    plain = isinstance(project, str) and project.isprintable() and project == project.strip()
    if not plain or "/" in project or not 0 < len(project) <= MAX_PROJECT:
        raise InputError(
            f"A project's name must be 1 to {MAX_PROJECT} printable characters, with no / and no "
            f"space at either end, not {project!r:.80}."
        )
    return project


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
