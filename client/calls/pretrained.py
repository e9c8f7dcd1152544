"""`import_model`: a pretrained model, or a system that mtfarm saved."""

import os
from dataclasses import asdict
from pathlib import Path

from mtfarm.calls import Calls
from mtfarm.calls.arguments import FilePath, check_path, language_pair, title_of
from mtfarm.core.errors import InputError
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.systems import system_of
from mtfarm.core.systems.multilingual import Multilingual
from mtfarm.core.systems.neural import NeuralSystem
from mtfarm.core.systems.saved import folder as saving
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.language_pairs import choose_pair
from mtfarm.core.text.languages import same_language
from mtfarm.files import inputs
from mtfarm.handles.system import System
from mtfarm.workers.job import Job, encode_fields
from mtfarm.workers.kinds.systems.imported import ChoosePrecision, ImportSystem, rebuilt


class PretrainedCalls(Calls):
    def import_model(
        self,
        name_or_path: FilePath,
        *,
        langs: tuple[str, str] | None = None,
        prefix: str = "",
        name: str | None = None,
        priority: int = 0,
    ) -> System:
        """Add a Marian, T5, M2M100 or NLLB model, or the folder that `system.save` wrote.

        A name that is no folder is downloaded from Hugging Face. `prefix` goes before each source.
        A saved system knows its `langs`. Of one with several pairs, they choose one alone.
        """
        langs, folder = None if langs is None else language_pair(langs), check_path(name_or_path)
        if not isinstance(prefix, str):
            raise InputError(f"prefix must be a string, not {prefix!r}.")
        if (folder / saving.FILE).is_file():
            job, recipe = self._saved(folder, langs, prefix), saving.read_recipe(folder)
        else:
            job, recipe = self._pretrained(name_or_path, langs, prefix), None
        subject = title_of(name_or_path)
        return System._ask(self._session, job, subject, name, priority, [folder], recipe)

    def _saved(self, folder: Path, langs: tuple[str, str] | None, prefix: str) -> Job:
        if prefix:
            raise InputError(f"{folder} is a saved system, which has its own prefix if any.")
        system = system_of(saving.load_system(self._session.store, folder))
        if langs and isinstance(system, Multilingual):
            system = system.directions[choose_pair(list(system.directions), *langs, str(folder))]
        job = rebuilt(system.tree)
        if langs and not all(map(same_language, job.traits.langs, langs)):
            raise InputError(
                f"{folder} translates {'→'.join(job.traits.langs)}, not {'→'.join(langs)}."
            )
        return job

    def _pretrained(self, given: FilePath, langs: tuple[str, str] | None, prefix: str) -> Job:
        folder = check_path(given)
        is_path = folder.exists() or not isinstance(given, str) or given.startswith((".", "/", "~"))
        if is_path and not (folder / "config.json").is_file():
            raise InputError(
                f"{folder} is not a model's folder, with a config.json or a {saving.FILE}."
            )
        if not langs:
            raise InputError(
                f"{given} is not a saved system, so name its languages: langs=('en', 'de'), or in "
                "a shell --langs en de."
            )
        stored = inputs.import_pretrained(self._session, os.fspath(given), langs, prefix)
        stats = dict(stored["stats"])
        search, convention = (
            encode_fields(SearchSettings(stats.pop("beam"))),
            asdict(Convention(*langs)),
        )
        tree = NeuralSystem.json(
            convention=convention, search=search, files=stored["files"], seen=[]
        )
        return ChoosePrecision(ImportSystem(tree, (), (), stats))
