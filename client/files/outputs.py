"""The one way to write a user's files. Every `save` writes drafts, and `Saving` puts them in place.

A draft has its file's name, whose suffix chooses the format and the compression. It lies in a
hidden, private folder on that file's disk, so another process can write it and a rename delivers
it. The draft of a stream lies in the temporary folder, and is sent once it is complete.
"""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mtfarm.calls.arguments import FilePath
from mtfarm.core.errors import InputError
from mtfarm.core.io.checksums import file_hash
from mtfarm.core.io.durable import explaining, make_folder, sync
from mtfarm.db.store import Store
from mtfarm.files import edits
from mtfarm.files.destinations import append, destination, is_stream, nearest_folder, place_of
from mtfarm.files.origins import output_path
from mtfarm.handles.handle import Handle


@contextmanager
def drafting(handle: Handle, path: FilePath, overwrite: bool | None = None) -> Iterator[Path]:
    """Give the draft of a save of one file, which is refused if the handle came from that file."""
    with saving(handle._session.store) as save:
        yield save.draft(output_path(handle, path, overwrite))


@contextmanager
def saving(store: Store | None) -> Iterator["Saving"]:
    """Deliver all the block's drafts if it succeeds, and change no file if it does not.

    Without a store, which knows mtfarm's earlier outputs, every file that changes gets a backup.
    """
    with ExitStack() as cleanup:
        save = Saving(store, cleanup)
        try:
            yield save
        except (InputError, OSError) as error:
            if len(error.args) == 1:  # A writer's message names the draft.
                error.args = (save.with_users_paths(str(error)),)
            raise
        save.deliver()


class Saving:
    """The files of one save."""

    def __init__(self, store: Store | None, cleanup: ExitStack) -> None:
        self._store, self._cleanup = store, cleanup
        self._outputs: dict[Path, _Output] = {}
        #: The user's path for each draft and each scratch folder.
        self._names: dict[Path, Path] = {}

    def draft(self, path: Path, *, includes: str = "", extends: bool = False) -> Path:
        """The path at which to write the new content of `path`.

        `includes` is a sentence for the warning, if the content takes over someone's work from the
        old file. Such a file does not count as mtfarm's own. Nor does one that `extends` the old
        file with all its text, but that needs no backup.
        """
        if (file := place_of(path := destination(path))) in self._outputs:
            raise InputError(f"Two outputs cannot both be saved as {path}. Give each its own file.")
        draft = self._hidden_folder(path) / path.name
        self._outputs[file] = _Output(path, file, draft, includes, extends)
        self._names[draft] = path
        return draft

    def scratch(self, folder: Path) -> Path:
        """An empty folder on the disk of `folder`, for a writer that names its files itself."""
        self._names[scratch := self._hidden_folder(folder)] = folder
        return scratch

    def with_users_paths(self, message: str) -> str:
        for hidden, path in self._names.items():
            message = message.replace(str(hidden), str(path))
        return message

    def deliver(self) -> None:
        """Replace all the files or none, and then send the streams, which cannot be taken back."""
        streams = [output for output in self._outputs.values() if is_stream(output.path)]
        files = [output for output in self._outputs.values() if not is_stream(output.path)]
        self._replace(files)
        for output in files:
            if backup := output.backup:
                name = backup if output.path.is_symlink() else backup.name
                message = f"{output.path} was an input or not as mtfarm wrote it, so it is kept as"
                warnings.warn(f"{message} {name}. {output.includes}".strip(), stacklevel=2)
        for output in streams:
            with explaining(output.path):
                append(output.draft, output.path)

    def _replace(self, outputs: list["_Output"]) -> None:
        """Do all that takes time or space first, so that the renames follow each other at once."""
        changed = []
        try:
            for output in outputs:
                with explaining(output.path):
                    if output.prepare(self._store):
                        changed.append(output)
            for output in changed:
                with explaining(output.path):
                    output.draft.replace(output.file)
            for folder in {output.file.parent for output in changed}:
                with explaining(folder):
                    sync(folder)
        except BaseException:
            for output in outputs:
                with suppress(OSError):
                    output.undo()
            raise

    def _hidden_folder(self, path: Path) -> Path:
        beside = None if is_stream(path) else nearest_folder(place_of(path))
        with explaining(path):
            folder = tempfile.mkdtemp(".part", ".mtfarm-", beside)
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


@dataclass
class _Output:
    """`path` is as the user gave it, and `file` is where its links lead."""

    path: Path
    file: Path
    draft: Path
    includes: str
    extends: bool
    #: A second name for the old content, from which `undo` restores it.
    old: Path | None = None
    backup: Path | None = None
    ready: bool = False

    def prepare(self, store: Store | None) -> bool:
        """Do all but the rename. Return whether one is needed, which it is not for equal files."""
        new = file_hash(self.draft)
        if self.file.exists():
            if (old := file_hash(self.file)) == new:
                with suppress(OSError):  # Tools such as make go by the time.
                    os.utime(self.file)
                return False
            self.old = _duplicate(self.file, self.draft.with_name(os.urandom(8).hex()))
            is_own = store and edits.is_own_output(store, self.file, old)
            if self.file.stat().st_size and not (is_own or self.extends):
                self.backup, is_new = edits.backup_name(self.file, old)
                if is_new:
                    self.old = self.old.replace(self.backup)
                    sync(self.file.parent)
            _copy_access(self.file, self.draft)
        make_folder(self.file.parent)
        sync(self.draft)
        if store and not (self.includes or self.extends):
            edits.note_output(store, self.file, new)
        self.ready = True
        return True

    def undo(self) -> None:
        """Leave the file as it was, however far the save got."""
        if not self.ready or self.draft.exists():
            if self.old:
                self.old.unlink()
        elif self.old:
            self.old.replace(self.file)
        else:
            self.file.unlink()


def _duplicate(file: Path, name: Path) -> Path:
    """Give a file a second name or, on a disk without hard links, a copy."""
    try:
        name.hardlink_to(file)
    except OSError:
        shutil.copy2(file, name)
        sync(name)
    return name


def _copy_access(old: Path, new: Path) -> None:
    """Give the new file the old one's group, owner, mode and ACL, as far as this user may."""
    status = old.stat()
    with suppress(OSError):
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    with suppress(PermissionError):  # Some mounts have no modes to change.
        shutil.copystat(old, new)
        os.utime(new)
