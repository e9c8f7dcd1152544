"""Two tools for a farm's workers: another toolkit's translator, and a function of our own.

rules = farm.tool_system("apertium", langs=("en", "es"), pair="eng-spa")
noisy = farm.run_tool("typos", test.source, rate=0.1)
"""

import random
from collections.abc import Iterator

import mtfarm


def swap_letters(lines: Iterator[str], *, rate: float, seed: int) -> Iterator[str]:
    """Swap two neighbouring letters in that share of the words, to test a system's robustness."""
    chance = random.Random(seed)
    for line in lines:
        words = line.split(" ")
        for number, word in enumerate(words):
            if len(word) > 3 and chance.random() < rate:
                at = chance.randrange(1, len(word) - 2)
                words[number] = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        yield " ".join(words)


typos = mtfarm.Tool(swap_letters, settings={"rate": 0.05, "seed": 1})

apertium = mtfarm.Tool(
    ["apertium", "-u", "-f", "line", "{pair}"], settings={"pair": ("eng-spa", "spa-eng")}
)
