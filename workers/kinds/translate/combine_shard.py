"""A combined system's last step for one shard, once every member has translated it."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.combine.settings import ConfusionSettings
from mtfarm.core.systems.guidance import load_glossary
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, decode_fields
from mtfarm.workers.kinds.translate.shards import Shard, read_lists, shard_result
from mtfarm.workers.records import keep_records, read_records

if TYPE_CHECKING:
    from mtfarm.core.combine.confusion import Combiner
    from mtfarm.core.combine.lexical import LexicalScores
    from mtfarm.core.combine.word_matches import Likeness
    from mtfarm.core.text.tokenizer import Tokenizer

_Lists = Sequence[Sequence[Hypothesis]]


@dataclass(frozen=True)
class CombineShard(Job):
    """A member that failed on a line has no say in it. The `seconds` include the members'."""

    kind = "combine_shard"
    title = "combining"

    system: Input
    members: tuple[Input, ...]
    shard: Shard
    nbest: int
    glossary: Json | None = None

    def run(self, context: Context) -> Result:
        from mtfarm.core.translate.glossary import with_terms

        store, inputs, system = context.store, context.inputs, context.inputs[self.system]
        combine, started = self._method(system, store), time.monotonic()
        shards = [inputs[member] for member in self.members]
        failed = [
            {record[0]: record for record in read_records(store, file)} if file else {}
            for file in (shard["failures"] for shard in shards)
        ]
        links, blank = system["engine"] == "mbr", [Hypothesis("", 0.0, {})]
        members = [read_lists(store, [shard["hypotheses"]], links=links) for shard in shards]
        sources, lists = self.shard.read(store, system["convention"]["source_lang"]), []
        form = Convention(**system["convention"])
        glossary = load_glossary(self.glossary, form, store)
        for line, (source, *found) in enumerate(zip(sources, *members, strict=True)):
            voting = [blank if line in lost else f for f, lost in zip(found, failed, strict=True)]
            all_failed = all(f is blank for f in voting)
            lists.append(found[0] if all_failed else combine(source, voting))
            if glossary:
                lists[-1] = with_terms(source, [lists[-1], *(f[:1] for f in found)], glossary)
            lists[-1] = _marked_cut(lists[-1], found)
            context.progress(len(lists), len(sources))
        failures = [
            record for line, record in failed[0].items() if all(line in lost for lost in failed)
        ]
        file = keep_records(context, "failures.jsonl", failures) if failures else None
        steps = [inputs.stats(member) for member in self.members]
        seconds = sum(step["seconds"] for step in steps) + time.monotonic() - started
        return shard_result(context, lists, seconds, file, len(failures), steps)

    def _method(self, system: Json, store: Store) -> Callable[[str, _Lists], list[Hypothesis]]:
        if system["engine"] == "mbr":
            from mtfarm.core.combine.mbr import least_risky

            return lambda _, lists: least_risky(lists, system["weights"], self.nbest)
        combine = load_combiner(system, store).combine
        return lambda source, lists: combine(source, [found[0].text for found in lists], self.nbest)


def _marked_cut(combined: list[Hypothesis], members: _Lists) -> list[Hypothesis]:
    """A hypothesis is cut if it is a member's cut one, or if every member's best is cut."""
    texts = {h.text for found in members for h in found if h.cut}
    every = all(found[0].cut for found in members)
    return [replace(h, cut=True) if every or h.text in texts else h for h in combined]


def load_combiner(system: Json, store: Store) -> "Combiner":
    from mtfarm.core.combine.confusion import Combiner
    from mtfarm.core.lm.query import NgramModel
    from mtfarm.core.text.tokenizer import Tokenizer

    form = replace(
        Tokenizer.target(Convention(**system["convention"])), version=system["boundaries"]
    )
    lms = [
        (NgramModel.load(store.fetch_folder(lm["files"])), Tokenizer(**lm["words"]))
        for lm in system["lms"]
    ]
    lexicon = None
    if stored := system["lexicon"]:
        source = Tokenizer.source(Convention(**stored["convention"]))
        lexicon = _lexicon(store.fetch_folder(stored["files"]), source)
    likeness = _likeness(store.fetch(system["matches"]), form.lang)
    search = decode_fields(ConfusionSettings, system["search"])
    return Combiner(form, likeness, system["weights"], search, lms, lexicon)


@lru_cache(maxsize=1)
def _likeness(file: Path, lang: str) -> "Likeness":
    from mtfarm.core.combine.word_matches import Likeness

    return Likeness(lang, **json.loads(file.read_bytes()))


@lru_cache(maxsize=1)
def _lexicon(folder: Path, source: "Tokenizer") -> "LexicalScores":
    from mtfarm.core.align.model import Model
    from mtfarm.core.combine.lexical import LexicalScores

    return LexicalScores(Model.load(folder), source)
