"""Makes system calls fail under a path, since permissions do not stop tests that run as root."""

import io
import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock


@contextmanager
def failing(top, number, calls=("stat", "open", "scandir"), only_while=lambda: True):
    def wrap(real):
        def call(path=".", *arguments, **options):
            named = isinstance(path, str | Path)
            if named and Path(path).is_relative_to(top) and only_while():
                raise OSError(number, os.strerror(number), str(path))
            return real(path, *arguments, **options)

        return call

    with ExitStack() as patches:
        for name in calls:
            module = io if name == "open" else os
            patches.enter_context(mock.patch.object(module, name, wrap(getattr(module, name))))
        yield
