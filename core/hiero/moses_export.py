"""Writing a hierarchical model as a folder that Moses's chart decoder loads.

Moses counts its glue rules among the phrases, so its glue weight is ours less the phrase penalty's.
It also has rules for `<s>` and `</s>`, which add the same to the score of every translation.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mtfarm.core.hiero.grammar import GAPS, Rule, X, is_gap, rules_of
from mtfarm.core.hiero.settings import ChartSettings
from mtfarm.core.lm.arpa_words import spell
from mtfarm.core.phrase.moses_export import Feature, ini_lines, lm_lines, moses_spelling
from mtfarm.core.phrase.moses_sections import PLAIN_FEATURES, TABLE
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.text.line_files import write_lines

RULE_TABLE, GLUE_GRAMMAR = "rule-table.gz", "glue-grammar"

#: Moses's glue has a label of its own, which must not be one of the grammar's.
_GLUED = "GLUED"


def export_model(
    table: PhraseTable,
    weights: Mapping[str, float],
    search: ChartSettings,
    lms: Sequence[str],
    folder: Path,
) -> None:
    """Write the rule table, the glue grammar and a `moses.ini`. The caller writes the `lms`."""
    labels = dict.fromkeys(word.strip() for word in [X, *table.source_words] if is_gap(word))
    sources = {word: moses_spelling(word) for word in table.source_words}
    targets = {word: spell(moses_spelling(word)) for word in table.target_words}
    write_lines(folder / RULE_TABLE, (_line(rule, sources, targets) for rule in rules_of(table)))
    write_lines(folder / GLUE_GRAMMAR, _glue(list(labels)))
    options = {
        "input-factors": 0,
        "mapping": "0 T 0\n1 T 1",
        "non-terminals": "X",
        "search-algorithm": 3,
        "max-chart-span": f"{search.max_span}\n1000",
        "cube-pruning-pop-limit": search.beam,
    }
    weights = {**weights, "glue": weights["glue"] - weights["phrase_penalty"]}
    features = list(_features(table, search, lms))
    write_lines(folder / "moses.ini", ini_lines(options, features, weights))


def _line(rule: Rule, sources: Mapping[str, str], targets: Mapping[str, str]) -> str:
    places = [n for n, symbol in enumerate(rule.source) if is_gap(symbol)]
    gaps = {gap: f"[X][{rule.source[n][1:]}]" for gap, n in zip(GAPS, places, strict=False)}
    source = (f"[X][{s[1:]}]" if is_gap(s) else sources[s] for s in rule.source)
    target = [*(gaps.get(s) or targets[s] for s in rule.target), f"[{rule.label[1:]}]"]
    links = [(i, j) for i, j in rule.links if i not in places and not is_gap(rule.target[j])]
    links += [(n, rule.target.index(gap)) for gap, n in zip(GAPS, places, strict=False)]
    scores = " ".join(f"{math.exp(score):.6g}" for score in rule.scores)
    pairs = " ".join(f"{i}-{j}" for i, j in sorted(links))
    return f"{' '.join(source)} [X] ||| {' '.join(target)} ||| {scores} ||| {pairs}"


def _glue(labels: Sequence[str]) -> Iterator[str]:
    top = f"[X][{_GLUED}]"
    yield f"<s> [X] ||| <s> [{_GLUED}] ||| 1 ||| 0-0"
    yield f"{top} </s> [X] ||| {top} </s> [{_GLUED}] ||| 1 ||| 0-0 1-1"
    for label in labels:
        both = f"{top} [X][{label}]"
        yield f"{both} [X] ||| {both} [{_GLUED}] ||| {math.e} ||| 0-0 1-1"


def _features(table: PhraseTable, search: ChartSettings, lms: Sequence[str]) -> Iterator[Feature]:
    for kind, name in PLAIN_FEATURES.items():
        if name != "distortion":
            yield kind, f"{kind}0", [name]
    tables = (RULE_TABLE, table.score_names), (GLUE_GRAMMAR, ("glue",))
    for number, (path, names) in enumerate(tables):
        name = f"TranslationModel{number}"
        line = f"{TABLE} name={name} num-features={len(names)} input-factor=0 output-factor=0"
        yield f"{line} table-limit={search.table_limit} path={path}", name, names
    yield from lm_lines(lms)
