"""The archive that 0.1.0 made: a home with a system of each kind, and one that it saved."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import torch

import mtfarm
from mtfarm.core.io.host import Host
from mtfarm.core.systems.saved import folder as saving
from mtfarm.core.systems.saved import process as system_process
from mtfarm.db.store import Store

ARCHIVE = Path(__file__).parents[1] / "fixtures/0.1.0.tar.xz"

#: Sentences of its toy language that no corpus has, the last with an unknown word and a tag.
SOURCES = [
    "Der müde Vogel hat den König gemalt.",
    "Der König hat den Hund den Fisch gesehen gehört.",
    "Der <b>alte</b> Drache hat den Mann gefunden.",
]
TARGETS = ["The tired bird has painted the king.", "The king has seen the dog.", "The old man."]


def unpack(folder, *names):
    """Returns the home's store, and the trees of the systems that have these names."""
    shutil.unpack_archive(ARCHIVE, folder)
    with mtfarm.connect(folder / "home") as farm:
        trees = {name: farm.get(name)._result for name in names}
    return Store(str(folder / "home/store"), folder / "cache", 1 << 30), trees


class OneThread(Host):
    threads = 1


@contextmanager
def in_this_process(scratch):
    """Saves and checks systems without starting a process for each, which is much faster."""

    def run_here(_, task, **arguments):
        system_process.TASKS[task](Path(tempfile.mkdtemp(dir=scratch)), **arguments)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with mock.patch.object(saving, "run_beside", run_here):
        yield
    torch.set_num_threads(threads)
