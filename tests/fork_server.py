"""Starting `python -m mtfarm…` by forking a process that has already imported everything.

The tests start some 600 commands, workers and runners, whose imports would take a quarter of their
time. A forked one has the arguments, variables, folder, cores and descriptors that `Popen` gave it,
and is its caller's child. Only its imports, its hash seed and what `/proc` says of its command line
and variables are the server's. Any other command starts as usual, and so does one whose variables
would change how Python starts.
"""

import atexit
import ctypes
import faulthandler
import fcntl
import gc
import os
import pickle
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from unittest import mock

TOYS = str(Path(__file__).with_name("toys"))

_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "OMP_")
_SET_CHILD_SUBREAPER = 36
_prctl, _fork_exec = ctypes.CDLL(None).prctl, subprocess._fork_exec


class ForkServer:
    """A caller's end of a server, which starts at its first use and ends with the caller."""

    def __init__(self):
        self._owner, self._adopting = os.getpid(), threading.Lock()
        self._environment = dict(os.environ)

    def in_use(self):
        return mock.patch.multiple(subprocess, _fork_exec=self._start, _USE_POSIX_SPAWN=False)

    @cached_property
    def line(self):
        from mtfarm.workers.runtime.runner_process import _TUNING

        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            options = {"env": _TUNING | self._environment, "pass_fds": [theirs.fileno()]}
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, cwd="/", **options)
        ours.recv(1)  # It is ready.
        return ours

    def _start(self, *arguments):
        """Take the place of the call by which `Popen` makes a process, and return its id."""
        command, _, close_fds, kept, folder, variables = arguments[:6]
        stdin, _, _, stdout, _, stderr, _, started, _, new_session = arguments[6:16]
        command = list(map(os.fsdecode, command))
        pairs = (os.fsdecode(variable).split("=", 1) for variable in variables or ())
        environment = dict(os.environ if variables is None else pairs)
        usual = arguments[16:22] == (-1, None, None, None, -1, None)  # No user, group or preexec_fn
        if not (usual and os.getpid() == self._owner and self._can_run(command, environment)):
            return _fork_exec(*arguments)
        files = {fd: fd for fd in (*kept, *(() if close_fds else _inheritable()))}
        files |= {n: n if fd == -1 else fd for n, fd in enumerate((stdin, stdout, stderr))}
        folder, cores = Path.cwd() / (folder or ""), os.sched_getaffinity(0)
        order = command, environment, folder, cores, new_session, list(files), started
        answer, answering = os.pipe()
        with self._adopting, os.fdopen(answer, "rb") as pid:
            line = self.line
            with _adopting_orphans():
                socket.send_fds(line, [pickle.dumps(order)], [answering, *files.values()])
                os.close(answering)
                return int(pid.read())

    def _can_run(self, command, environment):
        module = command[command.index("-m") + 1] if "-m" in command else ""
        ours = command[0] == sys.executable and module.partition(".")[0] == "mtfarm"
        return ours and _start_up(environment) == _start_up(self._environment)


def _start_up(environment):
    """The variables that Python and its libraries read as they load. The toys can come later."""
    found = {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}
    return found | {"PYTHONPATH": [path for path in _paths(environment) if path != TOYS]}


def _paths(environment):
    return list(filter(None, environment.get("PYTHONPATH", "").split(os.pathsep)))


def _inheritable():
    for entry in list(Path("/proc/self/fd").iterdir()):
        with suppress(OSError):
            if os.get_inheritable(int(entry.name)):
                yield int(entry.name)


@contextmanager
def _adopting_orphans():
    _prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        _prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def _import_everything():
    from numba.core.registry import cpu_target

    import mtfarm.core
    from mtfarm.core.select import language_id

    for name in "farm", "cli", "workers.runtime.celery_worker", "workers.conversion":
        import_module(f"mtfarm.{name}")
    for name in "sqlalchemy.dialects.postgresql.psycopg", "psycopg", "alembic.command":
        import_module(name)
    for module in pkgutil.walk_packages(mtfarm.core.__path__, "mtfarm.core."):
        if ".pretrained." not in module.name:  # Few processes need Transformers.
            import_module(module.name)
    cpu_target.target_context.refresh()
    language_id._identifier()


def _serve(line):
    """Fork an orphan for each order, for the caller to adopt. It alone returns from here."""
    while (message := socket.recv_fds(line, 1 << 20, 250))[0]:
        answering, *files = message[1]
        if not (parent := os.fork()):
            if child := os.fork():
                os.write(answering, str(child).encode())
                os._exit(0)
            os.close(answering)
            line.close()
            return pickle.loads(message[0]), files
        os.waitpid(parent, 0)
        for file in message[1]:
            os.close(file)
    os._exit(0)


def _next_process(line):
    """A command may start runners, so it gets a server of its own, whose orphans it can adopt."""
    while True:
        order, files = _serve(line)
        if order[0][1:3] != ["-m", "mtfarm"]:
            return order, files, None
        ours, line = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if os.fork():
            line.close()
            server, floor = ForkServer(), max(order[5]) + 1
            with ours:
                server.line = socket.socket(fileno=fcntl.fcntl(ours, fcntl.F_DUPFD_CLOEXEC, floor))
            return order, files, server
        ours.close()
        for file in files:
            os.close(file)


def _become(files, command, environment, folder, cores, new_session, numbers, started):
    """Do what `Popen` and Python's start-up would have done. Returns the module to run."""
    spares = [fcntl.fcntl(file, fcntl.F_DUPFD, max(numbers) + 1) for file in files]
    for file in files:
        os.close(file)
    for spare, number in zip(spares, numbers, strict=True):
        os.dup2(spare, number)
        os.close(spare)
    if new_session:
        os.setsid()
    os.chdir(folder)
    os.sched_setaffinity(0, cores)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.close(started)

    sys.orig_argv = command
    flags, sys.argv = command[: (at := command.index("-m"))], command[at + 1 :]
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, name)
        buffering = 1 if fd == 2 or "-u" in flags or "PYTHONUNBUFFERED" in environment else -1
        stream = os.fdopen(fd, old.mode, buffering, old.encoding, old.errors, "\n", closefd=False)
        setattr(sys, name, stream)
    if "faulthandler" in flags:
        faulthandler.enable()
    if TOYS in _paths(environment):
        sys.path.insert(0, TOYS)
        runpy.run_path(f"{TOYS}/sitecustomize.py")
    if "-P" not in flags:
        sys.path.insert(0, str(folder))
    return sys.argv[0]


def main(descriptor):
    code = 1

    @atexit.register
    def leave():
        """This runs last, and spares Python the work of taking every module apart."""
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(code)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    _import_everything()
    gc.freeze()
    gc.enable()
    (line := socket.socket(fileno=descriptor)).send(b"!")
    order, files, server = _next_process(line)
    if server:
        server.in_use().start()
    if (module := _become(files, *order)) != "mtfarm":
        sys.modules.pop(module, None)
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        code = 0
    except SystemExit as leaving:
        code = 1 if isinstance(leaving.code, str) else leaving.code or 0
        raise


if __name__ == "__main__":
    main(int(sys.argv[1]))
