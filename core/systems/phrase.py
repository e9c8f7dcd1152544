"""A phrase-based system, which `core/phrase` trains and searches."""

from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.phrase.settings import SearchSettings, default_weights
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.systems.table import TableSystem

if TYPE_CHECKING:
    from mtfarm.core.phrase.engine import Decoder
    from mtfarm.core.phrase.table import PhraseTable
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class PhraseSystem(TableSystem):
    engine = "phrase"
    settings = SearchSettings
    search_name = "stack"

    def load(self, runtime: Runtime) -> "Decoder":
        from mtfarm.core.phrase.engine import PhraseEngine

        model = self._model(PhraseEngine, runtime)
        return model.using(self.tree["weights"], self.search, runtime.host)

    def export_moses(self, table: "PhraseTable", lms: list[str], folder: Path) -> None:
        from mtfarm.core.phrase.moses_export import export_model

        export_model(table, self.tree["weights"], self.search, lms, folder)

    def check(self, checks: "TreeChecks") -> None:
        table, lms = checks.parts.table(self.tree["files"]), self._checked_lms(checks)
        scores, reordering = len(table.score_names), table.has_reordering
        checks.features(self.tree, default_weights(scores=scores, lms=lms, reordering=reordering))
