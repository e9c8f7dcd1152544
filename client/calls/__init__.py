"""The calls of `Farm`, a module for each subject.

Each checks its arguments, records its jobs and returns a handle at once.
"""

from mtfarm.session import Session


class Calls:
    _session: Session
