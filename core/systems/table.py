"""What phrase-based and hierarchical systems share: a table in their `files`, and their `lms`.

`boundaries` is the version of the rules by which their source is divided into words.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from mtfarm.core.phrase.settings import FIXED_FEATURES, lm_features
from mtfarm.core.systems.decoder import DecodingSystem
from mtfarm.core.systems.runtime import Model, Runtime

if TYPE_CHECKING:
    from mtfarm.core.phrase.table import PhraseTable
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class TableSystem(DecodingSystem):
    keys = ("files", "boundaries", "lms", "weights")
    fixed = FIXED_FEATURES
    rewritten_as = "table"

    def export_moses(self, table: "PhraseTable", lms: list[str], folder: Path) -> None:
        """Write its table and a moses.ini, which names these ARPA files."""
        raise NotImplementedError

    def _model(self, kind: Callable[..., Model], runtime: Runtime) -> Model:
        from mtfarm.core.text.tokenizer import Tokenizer

        source = replace(Tokenizer.source(self.convention), version=self.tree["boundaries"])
        target, lms = Tokenizer.target(self.convention), self.tree["lms"]
        for name, lm in zip(lm_features(len(lms)), lms, strict=True):
            target.check_fits(Tokenizer(**lm["words"]), name)
        table, *folders = (runtime.folder(model["files"]) for model in (self.tree, *lms))
        return cast(Model, runtime.model(_load, kind, table, tuple(folders), source, target))

    def _checked_lms(self, checks: "TreeChecks") -> int:
        """Check its language models, and return their number."""
        from mtfarm.core.text.tokenizer import Tokenizer

        lms = checks.listed(self.tree, "lms")
        for name, lm in zip(lm_features(len(lms)), lms, strict=True):
            Tokenizer.target(self.convention).check_fits(checks.lm(lm, ["ngram", "joint"]), name)
            forward = lm.get("arch", "forward") == "forward"
            checks.require(forward, f"{name} cannot serve in a decoder")
        return len(lms)


def _load(kind: Callable[..., object], *arguments: object) -> object:
    """Tables of both kinds load through this, so that a worker counts them together."""
    return kind(*arguments)
