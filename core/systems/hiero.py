"""A hierarchical system, which `core/hiero` trains and searches."""

from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.hiero.settings import PENALTIES, ChartSettings
from mtfarm.core.phrase.settings import lm_features
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.systems.table import TableSystem

if TYPE_CHECKING:
    from mtfarm.core.hiero.engine import ChartDecoder
    from mtfarm.core.phrase.table import PhraseTable
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class HieroSystem(TableSystem):
    engine = "hiero"
    settings = ChartSettings
    search_name = "chart"

    def load(self, runtime: Runtime) -> "ChartDecoder":
        from mtfarm.core.hiero.engine import HieroEngine

        model = self._model(HieroEngine, runtime)
        return model.using(self.tree["weights"], self.search, runtime.host)

    def export_moses(self, table: "PhraseTable", lms: list[str], folder: Path) -> None:
        from mtfarm.core.hiero.moses_export import export_model

        export_model(table, self.tree["weights"], self.search, lms, folder)

    def check(self, checks: "TreeChecks") -> None:
        table = checks.parts.grammar(self.tree["files"], self.convention.tokenized)
        lms = lm_features(self._checked_lms(checks))
        checks.features(self.tree, [*table.score_names, *PENALTIES, *lms])
