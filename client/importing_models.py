"""`import_model`: a pretrained model, or a system that mtfarm saved."""

import os
from dataclasses import asdict

from mtfarm import importing
from mtfarm.arguments import FilePath, check_path, language_pair, title_of
from mtfarm.core.errors import InputError
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.languages import same_language
from mtfarm.models import System
from mtfarm.session import Session
from mtfarm.workers import saving
from mtfarm.workers.engines import STATISTICAL, SYSTEM_FORMAT, parts_of
from mtfarm.workers.job import Job, Json, encode_fields
from mtfarm.workers.kinds.imported import ChoosePrecision, ImportSystem
from mtfarm.workers.kinds.ngrams import ImportLm


class ImportingCalls:
    _session: Session

    def import_model(
        self,
        name_or_path: FilePath,
        *,
        langs: tuple[str, str],
        prefix: str = "",
        name: str | None = None,
        priority: int = 0,
    ) -> System:
        """Add a Marian, T5, M2M100 or NLLB model, or the folder that `system.save` wrote.

        A name that is no folder is downloaded from Hugging Face. `prefix` goes before each source.
        """
        langs, folder = language_pair(langs), check_path(name_or_path)
        if not isinstance(prefix, str):
            raise InputError(f"prefix must be a string, not {prefix!r}.")
        if (folder / saving.FILE).is_file():
            if prefix:
                raise InputError(f"{folder} is a saved system, which has its own prefix if any.")
            job = _rebuilt(saving.load_system(self._session.store, folder))
            if not all(map(same_language, job.traits.langs, langs)):
                raise InputError(
                    f"{folder} translates {'→'.join(job.traits.langs)}, not {'→'.join(langs)}."
                )
        else:
            if not (folder / "config.json").is_file() and (
                folder.exists()
                or not isinstance(name_or_path, str)
                or name_or_path.startswith((".", "/", "~"))
            ):
                raise InputError(
                    f"{folder} is not a model's folder, with a config.json or a {saving.FILE}."
                )
            stored = importing.import_pretrained(
                self._session, os.fspath(name_or_path), langs, prefix
            )
            stats = dict(stored["stats"])
            tree = {
                "format": SYSTEM_FORMAT,
                "engine": "neural",
                "files": stored["files"],
                "seen": [],
            }
            tree["search"] = encode_fields(SearchSettings(stats.pop("beam")))
            job = ChoosePrecision(
                ImportSystem(tree | {"convention": asdict(Convention(*langs))}, (), stats)
            )
        return System._ask(self._session, job, title_of(name_or_path), name, priority)


def _rebuilt(tree: Json) -> Job:
    """A job for the tree, over one for each part of it."""
    if "words" in tree:
        return ImportLm(tree, {"warnings": []})
    parts = (
        tree["lms"] if tree["engine"] in STATISTICAL else [part["tree"] for part in parts_of(tree)]
    )
    return ImportSystem(tree, tuple(map(_rebuilt, parts)), {"warnings": []})
