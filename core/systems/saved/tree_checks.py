"""Checking a saved system's tree: its keys and values, its models, and that they fit together.

The hashes of a saved folder show only that it is as it was written. These checks show that workers
can use it, whoever wrote it. For format 1 they are also all that guards `system.json`.
"""

from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from mtfarm.core.combine.settings import MAX_MEMBERS
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_flag, check_integer, check_number
from mtfarm.core.io.integrity import require
from mtfarm.core.systems.base import ENGINES, FORMAT, System
from mtfarm.core.systems.network import NetworkSystem
from mtfarm.core.systems.runtime import Json
from mtfarm.core.systems.saved.part_checks import DamagedPart, PartChecks
from mtfarm.core.systems.saved.system_file import damaged
from mtfarm.core.systems.scorer import CHANNEL, DIRECT, LM
from mtfarm.core.text.convention import NORMALIZING, Convention
from mtfarm.core.text.languages import parse_language, same_language
from mtfarm.core.text.patterns import check_patterns
from mtfarm.core.text.rules import NUMBER_FIELDS
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.translate.settings import LEAST_FUZZY

_MAX_WEIGHT = 1e30

_LM_KEYS = {
    "ngram": "files",
    "neural": "files",
    "mixture": "members weights",
    "joint": "files arch convention seen",
}


def check_system(folder: Path, system: Json, scratch: Path) -> None:
    """Check the tree of a folder's `system.json`, whose files are there and have their hashes."""
    try:
        TreeChecks(PartChecks(folder, scratch)).system(system)
    except DamagedPart:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(folder, error) from None


class TreeChecks:
    """What the `check` of each system builds on. `parts` checks its files."""

    require = staticmethod(require)

    def __init__(self, parts: PartChecks) -> None:
        self.parts = parts

    def system(self, tree: Json, kind: type[System] = System) -> System:
        """Check a system of this kind, and return it."""
        engines = [name for name, own in ENGINES.items() if issubclass(own, kind)]
        check_choice("engine", tree["engine"], engines)
        system = ENGINES[tree["engine"]](tree)
        keys = " ".join(["format engine convention search seen", *system.keys])
        self.keys(tree, keys, optional={"glossary", "memory", "text", "protect", "fuzzy"})
        check_integer("format", tree["format"], 1, FORMAT)
        required = (each.name for each in fields(system.search) if "legacy" not in each.metadata)
        self.keys(tree["search"], " ".join(required), optional=tree["search"])
        form = self._convention(tree["convention"])
        if "text" in tree:
            self._text(tree["text"])
        if protect := tree.get("protect"):
            self.keys(protect, "", optional={"patterns", "bare"})
            check_patterns(self.listed({"patterns": []} | protect, "patterns"))
            check_flag("bare", protect.get("bare", False))
        if "boundaries" in tree:
            check_integer("boundaries", tree["boundaries"], 1, 1000)
            replace(Tokenizer.source(form), version=tree["boundaries"])
        if "weights" in tree:
            for name, weight in tree["weights"].items():
                check_number(f"The weight of {name}", weight, -_MAX_WEIGHT, _MAX_WEIGHT)
        self._seen(tree)
        if "glossary" in tree:
            self._glossary(tree["glossary"])
        if "memory" in tree:
            self._memory(tree["memory"])
        if "fuzzy" in tree:
            self.keys(tree["fuzzy"], "least")
            if (least := tree["fuzzy"]["least"]) is not False:
                check_number("fuzzy", least, LEAST_FUZZY, 1)
        system.check(self)
        return system

    def members(self, system: System, kind: type[System] = System) -> int:
        """Check a system's members, which must be of this kind, and return their number."""
        members, form = self.listed(system.tree, "members"), system.convention
        check_integer("The number of members", len(members), 2, MAX_MEMBERS)
        for member in members:
            self.keys(member, "tree")
            own = self.system(member["tree"], kind)
            self.direction(own.tree, form)
            require(own.convention.lowercase == form.lowercase, "members differ in lowercase")
        return len(members)

    def scorer(self, scorer: Json, form: Convention) -> None:
        self.keys(scorer, "tree role queue mixtures feature column")
        check_choice("role", scorer["role"], (LM, DIRECT, CHANNEL))
        check_choice("queue", scorer["queue"], ("cpu", "gpu"))
        tree, mixtures = scorer["tree"], self.listed(scorer, "mixtures")
        if scorer["role"] == LM:
            self.target_lm(tree, ["ngram", "neural", "mixture"], form)
        else:
            if "words" in tree:
                self.lm(tree, ["joint"])
            else:
                self.system(tree, NetworkSystem)
            self.direction(tree, form, scorer["role"] == CHANNEL)
        for shares in mixtures:
            _check_shares(shares, len(tree["members"]) if tree["engine"] == "mixture" else 0)
        check_integer("column", scorer["column"], 0, max(len(mixtures) - 1, 0))

    def target_lm(self, tree: Json, engines: Collection[str], form: Convention) -> None:
        """Check a language model that has one of these engines, and that it reads the targets."""
        _check_side(self.lm(tree, engines), Tokenizer.target(form))

    def direction(self, model: Json, whole: Convention, reverse: bool = False) -> None:
        """Check that a model's `convention` has the languages of the `whole` system."""
        own = self._convention(model["convention"])
        sides = Tokenizer.source(own), Tokenizer.target(own)
        _check_side(sides[reverse], Tokenizer.source(whole))
        _check_side(sides[not reverse], Tokenizer.target(whole))

    def features(self, tree: Json, names: Collection[str]) -> None:
        odd = sorted(tree["weights"].keys() ^ set(names))
        require(not odd, f"weights and features do not match in {', '.join(odd):.80}")

    def keys(self, value: Json, keys: str, optional: Collection[str] = ()) -> None:
        """Check that a dict has the keys in this space-separated list, and no unknown ones."""
        if missing := [key for key in keys.split() if key not in value]:
            raise KeyError(missing[0])
        if unknown := sorted(value.keys() - {*keys.split(), *optional}):
            raise InputError(f"this mtfarm knows no key {unknown[0]!r:.40}.")

    def listed(self, value: Json, key: str) -> list[Any]:
        require(isinstance(value[key], list), f"{key} is not a list")
        return list(value[key])

    def lm(self, tree: Json, engines: Collection[str]) -> Tokenizer:
        """Check a language model that has one of these engines, and return its kind of words."""
        check_choice("engine", engine := tree["engine"], engines)
        self.keys(tree, f"engine words {_LM_KEYS[engine]}")
        self.keys(tree["words"], "lang tokenized lowercase version")
        _check_form(tree["words"], "lang")
        check_integer("version", tree["words"]["version"], 1, 1000)
        words = Tokenizer(**tree["words"])
        if engine == "ngram":
            self.parts.ngrams(tree["files"])
        elif engine == "neural":
            self.parts.language_network(tree["files"])
        elif engine == "joint":
            require(self.parts.joint(tree["files"]) == tree["arch"], "a joint model's arch is off")
            words.check_fits(
                Tokenizer.target(self._convention(tree["convention"])), "A joint model"
            )
            self._seen(tree)
        else:
            require(len(members := self.listed(tree, "members")) > 1, "a mixture lacks members")
            for member in members:
                words.check_fits(self.lm(member, ["ngram", "neural", "mixture"]), "A mixed model")
            if tree["weights"] is not None:
                _check_shares(tree["weights"], len(members))
        return words

    def _text(self, rules: Json) -> None:
        self.keys(rules, "", optional={*NUMBER_FIELDS, "normalizing"})
        check_integer("normalizing", rules.get("normalizing", 0), 0, NORMALIZING)
        for name, values in NUMBER_FIELDS.items():
            require(rules.get(name, values[0]) in values, f"{name} has an unknown value")

    def _seen(self, tree: Json) -> None:
        for part in self.listed(tree, "seen"):
            self.parts.fingerprints(part)

    def _memory(self, memory: Json) -> None:
        self.keys(memory, "files", optional={"indexes"})
        self.parts.memory(memory["files"])
        for index in self.listed({"indexes": []} | memory, "indexes"):
            self.keys(index, "files")
            self.parts.match_index(index["files"])

    def _glossary(self, glossary: Json) -> None:
        self.keys(glossary, "sides")
        source, target = glossary["sides"]
        for text in source, target:
            self.keys(text, "lang tokenized lowercase lines words chunks")
            _check_form(text, "lang")
            for chunk in (chunks := self.listed(text, "chunks")):
                self.keys(chunk, "file lines words")
                require(self.parts.lines(chunk["file"]) == chunk["lines"], "it miscounts terms")
            for key in "lines", "words":
                check_integer(key, text[key], 0, 2**63)
                require(text[key] == sum(chunk[key] for chunk in chunks), "it miscounts terms")
        require(source["lines"] == target["lines"], "a glossary's two sides differ in length")

    def _convention(self, values: Json) -> Convention:
        self.keys(values, "source_lang target_lang tokenized lowercase")
        _check_form(values, "source_lang", "target_lang")
        return Convention(**values)


def _check_shares(shares: list[float], members: int) -> None:
    total = sum(check_number("A mixture's weight", share, 0, 1) for share in shares)
    require(len(shares) == members and abs(total - 1) < 1e-3, "a mixture's weights do not add up")


def _check_form(values: Json, *langs: str) -> None:
    for key in langs:
        require(parse_language(code := values[key]) == code, f"{code!r} is not a normalized code")
    for key in "tokenized", "lowercase":
        check_flag(key, values[key])


def _check_side(part: Tokenizer, whole: Tokenizer) -> None:
    fits = same_language(part.lang, whole.lang) and part.tokenized == whole.tokenized
    require(fits, f"a model of {part} text is used with {whole} text")
