"""Jobs that do nothing useful, at a pace that a test controls through files in `folder`."""

import importlib
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Interrupted, PeerLost
from mtfarm.workers.job import Input, Job, Result


def record(folder, event):
    with Path(folder, "events").open("a") as file:
        print(event, file=file)


def events(folder):
    file = Path(folder, "events")
    return file.read_text().splitlines() if file.exists() else []


def open_gate(folder):
    Path(folder, "gate").touch()


@dataclass(frozen=True)
class Say(Job):
    """Stores its word and those of its inputs."""

    kind = "say"

    folder: str
    word: str
    after: tuple[Input, ...] = ()
    on: str = "cpu"

    @property
    def queue(self):
        return self.on

    def run(self, context):
        record(self.folder, self.word)
        heard = [context.store.fetch(context.inputs[job]["file"]).read_text() for job in self.after]
        (file := context.scratch / "words").write_text(" ".join([*heard, self.word]))
        return Result({"file": context.keep(file)}, {"said": file.read_text(), "pid": os.getpid()})


@dataclass(frozen=True)
class FanOut(Job):
    kind = "fan_out"
    plans = ("say",)

    folder: str
    parts: int

    def run(self, context):
        return Say(self.folder, "end", tuple(Say(self.folder, str(n)) for n in range(self.parts)))


@dataclass(frozen=True)
class Block(Job):
    """Waits for the gate, deaf to requests to stop, with a child process of its own."""

    kind = "block"

    folder: str

    def run(self, context):
        with subprocess.Popen(["sleep", "600"]) as child:
            record(self.folder, f"{os.getpid()} {child.pid}")
            while not Path(self.folder, "gate").exists():
                context.progress(1, 4, f"{context.threads} threads")
                time.sleep(0.02)
            child.kill()
        return Result({}, {})


@dataclass(frozen=True)
class Count(Job):
    """Counts until the gate opens, and saves a checkpoint at each number."""

    kind = "count"
    resumable = True

    folder: str
    on: str = "cpu"

    @property
    def queue(self):
        return self.on

    def run(self, context):
        saved = context.last_checkpoint()
        start = number = int((saved / "number").read_text()) if saved else 0
        while not Path(self.folder, "gate").exists():
            number += 1
            context.save_checkpoint(lambda to, n=number: (to / "number").write_text(str(n)))
            record(self.folder, number)
            context.progress(number, 1000, "counting")
            if context.stopping:
                raise Interrupted
            time.sleep(0.1)
        return Result({}, {"resumed_at": start})


@dataclass(frozen=True)
class Triple(Job):
    """Compiles a small kernel."""

    kind = "triple"

    number: int

    def run(self, context):
        from mtfarm.core.jit.kernels import kernel

        return Result({"number": kernel(lambda number: 3 * number)(self.number)}, {})


@dataclass(frozen=True)
class Import(Job):
    kind = "import_module"

    module: str

    def run(self, context):
        importlib.import_module(self.module)
        return Result({}, {})


@dataclass(frozen=True)
class Break(Job):
    """Fails in the given way until the gate opens or it has failed `times` times."""

    kind = "break"
    plans = ("say",)

    folder: str
    how: str
    times: int = 100

    def run(self, context):
        tries = len(events(self.folder))
        record(self.folder, "try")
        print(f"Try {tries + 1} begins")
        if tries >= self.times or Path(self.folder, "gate").exists():
            return Say(self.folder, "mended")
        if self.how == "input":
            raise InputError("Line 3 is bad.")
        if self.how == "signal":
            os.kill(os.getpid(), signal.SIGKILL)
        raise ValueError(f"fault {tries + 1} \0 \udc80")


@dataclass(frozen=True)
class Together(Job):
    """Runs on several workers until the gate opens.

    While a file "fault" exists node 1 fails, and while "cut" does the nodes lose each other.
    """

    kind = "together"
    queue = "gpu"
    resumable = True

    folder: str
    word: str
    workers: int = 2

    @property
    def nodes(self):
        return self.workers

    def run(self, context):
        if not (number := context.node.number):
            context.announce(f"{self.word}:1")
        while number and not context.rendezvous:
            time.sleep(0.02)
        record(self.folder, f"{self.word} {number} {context.rendezvous}")
        while not Path(self.folder, "gate").exists():
            if number and Path(self.folder, "fault").exists():
                print("What node 1 saw.")
                raise InputError("Node 1 is at fault.")
            if Path(self.folder, "cut").exists():
                raise PeerLost("Duplicate GPU detected")
            if context.stopping:
                raise Interrupted
            time.sleep(0.02)
        return Result({"from": number}, {})


@dataclass(frozen=True)
class Hold(Job):
    """Says which GPUs it has, and keeps them until the gate opens."""

    kind = "hold"
    queue = "gpu"

    folder: str
    gpus: int
    gibibytes: int

    @property
    def devices(self):
        return self.gpus, 1024 * self.gibibytes

    def run(self, context):
        record(self.folder, os.environ["CUDA_VISIBLE_DEVICES"])
        while not Path(self.folder, "gate").exists():
            time.sleep(0.02)
        return Result({}, {})
