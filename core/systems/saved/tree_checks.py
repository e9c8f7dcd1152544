"""Checking a saved system's tree: its keys and values, its models, and that they fit together.

The hashes of a saved folder show only that it is as it was written. These checks show that workers
can use it, whoever wrote it. For format 1 they are also all that guards `system.json`.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from mtfarm.core.combine import settings as combine
from mtfarm.core.errors import InputError
from mtfarm.core.hiero.settings import PENALTIES
from mtfarm.core.io.checks import check_choice, check_flag, check_integer, check_number
from mtfarm.core.io.integrity import require
from mtfarm.core.phrase.settings import default_weights, lm_features
from mtfarm.core.systems.saved.part_checks import DamagedPart, PartChecks
from mtfarm.core.systems.saved.system_file import damaged
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.languages import parse_language, same_language
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.workers.engines import ENGINES, SYSTEM_FORMAT
from mtfarm.workers.job import Json, encode_fields
from mtfarm.workers.kinds.translate.rescore_shard import CHANNEL, DIRECT, LM

_MAX_WEIGHT = 1e30

#: The keys of each engine's tree, beside those that every system has.
_SYSTEM_KEYS = {
    "neural": "files",
    "phrase": "files boundaries lms weights",
    "hiero": "files boundaries lms weights",
    "rescored": "base scorers weights",
    "ensemble": "members",
    "confusion": "members boundaries matches lms lexicon weights",
    "mbr": "members weights",
    "outputs": "lists places index",
}
_LM_KEYS = {
    "ngram": "files",
    "neural": "files",
    "mixture": "members weights",
    "joint": "files arch convention seen",
}


def check_system(folder: Path, system: Json, scratch: Path) -> None:
    """Check the tree of a folder's `system.json`, whose files are there and have their hashes."""
    try:
        _TreeChecks(PartChecks(folder, scratch)).system(system, ENGINES)
    except DamagedPart:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(folder, error) from None


class _TreeChecks:
    def __init__(self, parts: PartChecks) -> None:
        self._parts = parts

    def system(self, tree: Json, engines: Collection[str]) -> Convention:
        """Check a system that has one of these engines, and return its convention."""
        check_choice("engine", engine := tree["engine"], engines)
        keys = f"format engine convention search seen {_SYSTEM_KEYS[engine]}"
        _check_keys(tree, keys, optional={"glossary", "memory"})
        check_integer("format", tree["format"], 1, SYSTEM_FORMAT)
        search = encode_fields(ENGINES[engine].search(**tree["search"]))
        _check_keys(tree["search"], " ".join(search), optional=tree["search"])
        form = _convention(tree["convention"])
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
            _check_keys(tree["memory"], "files")
            self._parts.memory(tree["memory"]["files"])
        getattr(self, f"_{engine}")(tree, form)
        return form

    def _neural(self, tree: Json, form: Convention) -> None:
        require(self._parts.translator(tree["files"]) == form, "a network has another convention")

    def _phrase(self, tree: Json, form: Convention) -> None:
        table, lms = self._parts.table(tree["files"]), self._decoding_lms(tree, form)
        scores, reordering = len(table.score_names), table.has_reordering
        _check_features(tree, default_weights(scores=scores, lms=lms, reordering=reordering))

    def _hiero(self, tree: Json, form: Convention) -> None:
        table = self._parts.grammar(tree["files"], form.tokenized)
        lms = lm_features(self._decoding_lms(tree, form))
        _check_features(tree, [*table.score_names, *PENALTIES, *lms])

    def _ensemble(self, tree: Json, form: Convention) -> None:
        self._members(tree, form, ["neural"])
        parts = (member["tree"]["files"]["files"] for member in tree["members"])
        network = "config.json", "weights.safetensors", "network/"
        pieces = {frozenset(p[name] for name in p if not name.startswith(network)) for p in parts}
        require(len(pieces) == 1, "an ensemble's members have different vocabularies")

    def _mbr(self, tree: Json, form: Convention) -> None:
        _check_features(tree, combine.risk_weights(self._members(tree, form, ENGINES)))

    def _confusion(self, tree: Json, form: Convention) -> None:
        members, lms = self._members(tree, form, ENGINES), _listed(tree, "lms")
        check_integer("The number of language models", len(lms), 0, combine.MAX_LMS)
        for lm in lms:
            _check_side(self._lm(lm, ["ngram"]), Tokenizer.target(form))
        self._parts.matches(tree["matches"])
        if (lexicon := tree["lexicon"]) is not None:
            _check_keys(lexicon, "files convention")
            _check_direction(_convention(lexicon["convention"]), form)
            self._parts.aligner(lexicon["files"])
        _check_features(tree, combine.first_weights(members, len(lms), bool(lexicon)))

    def _rescored(self, tree: Json, form: Convention) -> None:
        _check_keys(tree["base"], "tree")
        base = tree["base"]["tree"]
        require(self.system(base, ENGINES) == form, "a rescored system has another convention")
        for scorer in (scorers := _listed(tree, "scorers")):
            self._scorer(scorer, form)
        # A scorer may have replaced some of the base's features. Without weights, it may have any.
        own = base.get("weights", tree["weights"]).keys() & tree["weights"].keys()
        _check_features(tree, [*own, *(scorer["feature"] for scorer in scorers)])

    def _outputs(self, tree: Json, form: Convention) -> None:
        sizes = tuple(map(self._parts.lists, _listed(tree, "lists")))
        for number in tree["places"].values():
            check_integer("Each of places", number, 0, len(sizes) - 1)
        self._parts.index(tree["index"], sizes)

    def _members(self, tree: Json, form: Convention, engines: Collection[str]) -> int:
        """Check a combination's members, and return their number."""
        members = _listed(tree, "members")
        check_integer("The number of members", len(members), 2, combine.MAX_MEMBERS)
        for member in members:
            _check_keys(member, "tree")
            _check_direction(own := self.system(member["tree"], engines), form)
            require(own.lowercase == form.lowercase, "members differ in lowercase")
        return len(members)

    def _scorer(self, scorer: Json, form: Convention) -> None:
        _check_keys(scorer, "tree role queue mixtures feature column")
        check_choice("role", scorer["role"], (LM, DIRECT, CHANNEL))
        check_choice("queue", scorer["queue"], ("cpu", "gpu"))
        tree, mixtures = scorer["tree"], _listed(scorer, "mixtures")
        if scorer["role"] == LM:
            _check_side(self._lm(tree, ["ngram", "neural", "mixture"]), Tokenizer.target(form))
        else:
            if "words" in tree:
                self._lm(tree, ["joint"])
            else:
                self.system(tree, ["neural", "ensemble"])
            _check_direction(_convention(tree["convention"]), form, scorer["role"] == CHANNEL)
        for shares in mixtures:
            _check_shares(shares, len(tree["members"]) if tree["engine"] == "mixture" else 0)
        check_integer("column", scorer["column"], 0, max(len(mixtures) - 1, 0))

    def _decoding_lms(self, tree: Json, form: Convention) -> int:
        """Check the language models of a decoder, and return their number."""
        for name, lm in zip(lm_features(len(_listed(tree, "lms"))), tree["lms"], strict=True):
            Tokenizer.target(form).check_fits(self._lm(lm, ["ngram", "joint"]), name)
            require(lm.get("arch", "forward") == "forward", f"{name} cannot serve in a decoder")
        return len(tree["lms"])

    def _lm(self, tree: Json, engines: Collection[str]) -> Tokenizer:
        """Check a language model that has one of these engines, and return its kind of words."""
        check_choice("engine", engine := tree["engine"], engines)
        _check_keys(tree, f"engine words {_LM_KEYS[engine]}")
        _check_keys(tree["words"], "lang tokenized lowercase version")
        _check_form(tree["words"], "lang")
        check_integer("version", tree["words"]["version"], 1, 1000)
        words = Tokenizer(**tree["words"])
        if engine == "ngram":
            self._parts.ngrams(tree["files"])
        elif engine == "neural":
            self._parts.language_network(tree["files"])
        elif engine == "joint":
            require(self._parts.joint(tree["files"]) == tree["arch"], "a joint model's arch is off")
            words.check_fits(Tokenizer.target(_convention(tree["convention"])), "A joint model")
            self._seen(tree)
        else:
            require(len(members := _listed(tree, "members")) > 1, "a mixture lacks members")
            for member in members:
                words.check_fits(self._lm(member, ["ngram", "neural", "mixture"]), "A mixed model")
            if tree["weights"] is not None:
                _check_shares(tree["weights"], len(members))
        return words

    def _seen(self, tree: Json) -> None:
        for part in _listed(tree, "seen"):
            self._parts.fingerprints(part)

    def _glossary(self, glossary: Json) -> None:
        _check_keys(glossary, "sides")
        source, target = glossary["sides"]
        for text in source, target:
            _check_keys(text, "lang tokenized lowercase lines words chunks")
            _check_form(text, "lang")
            for chunk in (chunks := _listed(text, "chunks")):
                _check_keys(chunk, "file lines words")
                require(self._parts.lines(chunk["file"]) == chunk["lines"], "it miscounts terms")
            for key in "lines", "words":
                check_integer(key, text[key], 0, 2**63)
                require(text[key] == sum(chunk[key] for chunk in chunks), "it miscounts terms")
        require(source["lines"] == target["lines"], "a glossary's two sides differ in length")


def _check_keys(value: Json, keys: str, optional: Collection[str] = ()) -> None:
    """Check that a dict has the keys in this space-separated list, and no unknown ones."""
    if missing := [key for key in keys.split() if key not in value]:
        raise KeyError(missing[0])
    if unknown := sorted(value.keys() - {*keys.split(), *optional}):
        raise InputError(f"this mtfarm knows no key {unknown[0]!r:.40}.")


def _listed(value: Json, key: str) -> list[Any]:
    require(isinstance(value[key], list), f"{key} is not a list")
    return list(value[key])


def _check_features(tree: Json, names: Collection[str]) -> None:
    odd = sorted(tree["weights"].keys() ^ set(names))
    require(not odd, f"weights and features do not match in {', '.join(odd):.80}")


def _check_shares(shares: list[float], members: int) -> None:
    total = sum(check_number("A mixture's weight", share, 0, 1) for share in shares)
    require(len(shares) == members and abs(total - 1) < 1e-3, "a mixture's weights do not add up")


def _convention(fields: Json) -> Convention:
    _check_keys(fields, "source_lang target_lang tokenized lowercase")
    _check_form(fields, "source_lang", "target_lang")
    return Convention(**fields)


def _check_form(fields: Json, *langs: str) -> None:
    for key in langs:
        require(parse_language(code := fields[key]) == code, f"{code!r} is not a normalized code")
    for key in "tokenized", "lowercase":
        check_flag(key, fields[key])


def _check_direction(part: Convention, whole: Convention, reverse: bool = False) -> None:
    sides = Tokenizer.source(part), Tokenizer.target(part)
    _check_side(sides[reverse], Tokenizer.source(whole))
    _check_side(sides[not reverse], Tokenizer.target(whole))


def _check_side(part: Tokenizer, whole: Tokenizer) -> None:
    fits = same_language(part.lang, whole.lang) and part.tokenized == whole.tokenized
    require(fits, f"a model of {part} text is used with {whole} text")
