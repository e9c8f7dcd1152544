"""The command that serves systems to translators' tools."""

import logging
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import mtfarm
from mtfarm.cli.options import Command, Home, Project, open_session
from mtfarm.cli.systems import system_named
from mtfarm.core.errors import InputError

if TYPE_CHECKING:
    from mtfarm.server.sources import Source

app = Typer()

_EXTRA = ("starlette", "uvicorn", "python_multipart", "prometheus_client")


@app.command(cls=Command)
def serve(
    systems: Annotated[list[str], Argument(help="Names, ids or saved systems' folders.")],
    address: Annotated[str, Option(help="Other than loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="With 0, any free one.")] = 8500,
    key_file: Annotated[
        Path | None, Option(help="Holds the key that clients need. Default: MTFARM_SERVE_KEY.")
    ] = None,
    corrections: Annotated[
        Path, Option(metavar="FILE", help="Where clients' corrections are kept.")
    ] = Path("corrections.jsonl"),
    device: Annotated[str | None, Option(help="cpu or cuda. Default: a GPU, if any.")] = None,
    home: Home = None,
    project: Project = None,
) -> None:
    """Serve systems to Weblate, Trados, memoQ, OmegaT and other tools."""
    if not all(map(find_spec, _EXTRA)):
        raise InputError(
            "serve needs the extra mtfarm[serve]: "
            "pip install starlette uvicorn python-multipart prometheus-client"
        )
    from mtfarm.server import app as server
    from mtfarm.server.corrections import Corrections
    from mtfarm.server.listener import listen, read_key, url_of
    from mtfarm.server.refusals import log
    from mtfarm.server.service import Service

    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    key, farm = read_key(key_file), cache(lambda: mtfarm.Farm(open_session(home, project)))
    with listen(address, port, key) as listener:
        sources = [_source(name, farm) for name in systems]
        service = Service(sources, kept := Corrections(corrections), key, device)
        log.info("Corrections are kept in %s, which has %d.", kept.path, len(kept.taken))
        print(f"Serving on {url_of(listener)}", flush=True)
        server.serve(service, listener)


def _source(name: str, farm: Callable[[], "mtfarm.Farm"]) -> "Source":
    """As in other commands, a farm's name comes before a folder that is called the same."""
    from mtfarm.core.systems.saved.folder import FILE
    from mtfarm.server.sources import Named, Saved

    try:
        system = system_named(farm(), name)
    except InputError:
        if Path(name, FILE).is_file():
            return Saved(Path(name))
        if Path(name).is_dir():
            raise InputError(
                f"{name} names no system, and the folder has no {FILE}. "
                "Give a name, or a folder that `mtfarm save` wrote."
            ) from None
        raise
    # Another project's bare name would warn each time that it is looked up.
    whole = f"{system._foreign}/{name}" if system._foreign and system.name == name else name
    return Named(name, partial(system_named, farm(), whole))
