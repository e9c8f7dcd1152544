"""Refusing what a newer mtfarm has stored. Each stored form has a `format`, which counts from 1."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from mtfarm.core.errors import InputError


def check_version(what: object, found: int, latest: int) -> None:
    """`latest` is the highest format that the caller can read."""
    if found > latest:
        raise InputError(
            f"A newer mtfarm saved {what}: it has format {found}, and this one reads up to "
            f"{latest}. Upgrade mtfarm, on the workers too."
        )


def check_architecture(folder: Path, arch: str, known: Collection[str]) -> None:
    """A later mtfarm may add an architecture and keep the format."""
    if arch not in known:
        raise InputError(f"A newer mtfarm saved the model in {folder}. Upgrade to load it.")


def read_versioned(file: Path, latest: int) -> dict[str, Any]:
    """The JSON file that describes a folder, without its `format`."""
    about = dict(json.loads(file.read_bytes()))
    check_version(file.parent, about.pop("format"), latest)
    return about
