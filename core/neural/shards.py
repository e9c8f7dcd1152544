"""How a corpus is cut up for `data.py`. Job kinds name its shards, so this imports no library."""

from dataclasses import dataclass

#: A corpus of up to this many lines is one shard.
SMALL_CORPUS = 5000


@dataclass(frozen=True)
class Shard:
    """One of `count` equal parts of a corpus that has `total` lines."""

    number: int
    count: int
    total: int

    @property
    def lines(self) -> range:
        return range(*(self.total * n // self.count for n in (self.number, self.number + 1)))


def shards_of(lines: int) -> list[Shard]:
    """Four times the lines make twice the shards: 4 for 30,000 lines, and 256 for 100 million."""
    count = 1
    while lines > SMALL_CORPUS * count**2:
        count *= 2
    return [Shard(number, count, lines) for number in range(count)]
