"""A confusion network: the members' translations, reordered to follow one of them, the primary.

The network starts as the primary's words, one in each slot. The others join one by one, the most
similar first (Freitag et al. 2014). A word goes to the slot of the words that it links to. The rest
take the free slots beside their neighbours, or open new ones, in which the earlier members have the
empty word.

A network is `table[slot, member]`, which holds a token, or -1 for the empty word.
"""

import numpy as np

from mtfarm.core.combine.hypothesis_alignment import Int32s, Int64s, Tokens
from mtfarm.core.jit.kernels import kernel, step, wide

NEXT, PREVIOUS = 0, 1


@kernel
def build_network(tokens: Tokens, links: Int32s, primary: int) -> Int32s:
    """Build the network in `primary`'s word order. `chain` links the slots, from slot 0."""
    starts, members = tokens.starts, links.shape[1]
    table = np.full((len(links) + 1, members), -1, np.int32)
    chain, slots = np.zeros((2, len(table)), np.int64), np.full(len(links), -1)
    used = _fill_gaps(table, chain, slots, starts, primary, wide(1))
    linked = (links[starts[primary] : starts[primary + 1]] >= 0).sum(0)
    for member in np.argsort(-linked / (starts[1:] - starts[:-1] + 1), kind="mergesort"):
        if member != primary:
            _follow_links(tokens, links, table, slots, member, primary)
            used = _fill_gaps(table, chain, slots, starts, member, used)
    order, slot = np.empty(used - 1, np.int64), 0
    for place in range(used - 1):
        order[place] = slot = chain[NEXT, slot]
    return table[order]


@kernel
def _follow_links(
    tokens: Tokens, links: Int32s, table: Int32s, slots: Int64s, member: int, primary: int
) -> None:
    """Put the member's words in the slots of the words they link to, strongest links first."""
    claims = [(0.0, 0, 0) for _ in range(0)]
    for token in range(tokens.starts[member], tokens.starts[member + 1]):
        for other in links[token]:
            if other >= 0 and slots[other] >= 0:
                strength = _strength(tokens, links[token], token, table[slots[other]], primary)
                if not claims or claims[-1][1:] != (token, slots[other]):
                    claims.append((-strength, token, slots[other]))
    claims.sort()
    for _, token, slot in claims:
        if slots[token] < 0 and table[slot, member] < 0:
            table[slot, member], slots[token] = token, slot


@step
def _strength(tokens: Tokens, links: Int32s, token: int, slot: Int32s, primary: int) -> float:
    total = 0.0
    for member, other in enumerate(slot):
        if other >= 0 and links[member] == other:
            likeness = tokens.likeness[tokens.words[token], tokens.words[other]]
            total += likeness * (1.5 if member == primary else 1.0)
    return total


@step
def _fill_gaps(
    table: Int32s, chain: Int64s, slots: Int64s, starts: Int64s, member: int, used: int
) -> int:
    """Place the member's unlinked words in free or new slots. Return the number of slots used."""
    token, end = starts[member], starts[member + 1]
    while token < end:
        stop = token
        while stop < end and slots[stop] < 0:
            stop += 1
        slot = slots[token - 1] if token > starts[member] else wide(0)
        free = _free_run(table, chain[NEXT], slot, member)
        if not free:  # Then those before the next placed word, if the stretch has moved.
            right = slots[stop] if stop < end else wide(0)
            free = _free_run(table, chain[PREVIOUS], right, member)
            slot = _walk(chain[PREVIOUS], right, free + 1) if free else slot
        for word in range(token, stop):
            if free:
                skipped = _fullest(table, chain[NEXT], slot, max(free - (stop - word), 0) + 1)
                slot, free = _walk(chain[NEXT], slot, skipped + 1), free - skipped - 1
            else:
                following = chain[NEXT, slot]
                chain[NEXT, used], chain[PREVIOUS, used] = following, slot
                chain[NEXT, slot] = chain[PREVIOUS, following] = used
                slot, used = used, used + 1
            table[slot, member], slots[word] = word, slot
        token = stop + 1
    return used


@step
def _free_run(table: Int32s, onward: Int64s, slot: int, member: int) -> int:
    """Count the consecutive slots after `slot` in which the member has no word."""
    count = 0
    while onward[slot] and table[onward[slot], member] < 0:
        slot, count = onward[slot], count + 1
    return count


@step
def _fullest(table: Int32s, onward: Int64s, slot: int, choices: int) -> int:
    """Return the offset of the slot with the most words, among the next `choices`."""
    best = most = 0
    for choice in range(choices):
        slot, words = onward[slot], 0
        for token in table[slot]:
            words += token >= 0
        if words > most:
            best, most = choice, words
    return best


@step
def _walk(onward: Int64s, slot: int, steps: int) -> int:
    for _ in range(steps):
        slot = onward[slot]
    return slot
