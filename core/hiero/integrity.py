"""Checking a grammar's folder for what the chart decoder assumes, beyond any phrase table."""

from pathlib import Path

import numpy as np

from mtfarm.core.hiero.grammar import GAPS, is_gap, labels_of
from mtfarm.core.hiero.grammar_file import MAX_LABELS
from mtfarm.core.io.integrity import require
from mtfarm.core.phrase.integrity import check_table, source_counts, target_counts
from mtfarm.core.phrase.table import ROOT, PhraseTable
from mtfarm.core.text.tokenizer import MARK_TOKENS


def check_grammar(folder: Path, tokenized: bool) -> PhraseTable:
    """Open a grammar and check it. In raw text, a rule must also keep its protected spans."""
    table = check_table(folder, labelled=True)
    labels, arrays = labels_of(table), table.arrays
    require(len(labels) <= MAX_LABELS, f"source_words.json has over {MAX_LABELS} labels")
    firsts = arrays.edge_words[: arrays.edge_starts[ROOT + 1]]
    require(np.isin(firsts, labels), "edge_words.npy has a rule without a label")
    gaps = source_counts(table, list(filter(is_gap, table.source_words))) - 1
    require(gaps <= len(GAPS), "edge_words.npy has a rule with over two gaps")
    for number, gap in enumerate(GAPS):
        matching = target_counts(table, [gap]) == (gaps > number)
        require(matching, "targets.npy has a rule whose two sides have different gaps")
    if not tokenized:
        matching = source_counts(table, MARK_TOKENS) == target_counts(table, MARK_TOKENS)
        require(matching, "targets.npy has a rule that makes or loses a protected span")
    return table
