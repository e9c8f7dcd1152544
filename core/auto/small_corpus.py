"""What `train` says of a corpus that is too small to give good drafts by itself."""

from dataclasses import replace

from mtfarm.core.auto.budget import MIN_NMT_WORDS, Plan

#: On fewer source words, `train` builds no neural system of its own. In `docs/benchmarks.md`, parts
#: of Multi30k that are under this size give 11 to 15 BLEU less than the whole.
MIN_WORDS = MIN_NMT_WORDS

#: It has a hundred languages and the MIT licence.
_MODEL = "facebook/m2m100_418M"


def with_advice(plan: Plan, words: int, langs: tuple[str, ...]) -> Plan:
    """Add to the plan and its warnings what to start from, if the corpus has too few words."""
    if words >= MIN_WORDS:
        return plan
    pair, name = " ".join(langs), f"pretrained-{langs[1]}"
    advice = (
        f"{words:,} words are too few for good drafts of new text. Bring them to {MIN_WORDS:,} or "
        f"more, or start from a pretrained model: `mtfarm import {_MODEL} --langs "
        f"{pair} --name {name}`, then `mtfarm train FILE... --langs {pair} --init {name}`."
    )
    return replace(plan, reasons=(*plan.reasons, advice), warnings=(*plan.warnings, advice))
