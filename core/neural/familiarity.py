"""What a vocabulary of pieces says about how often a word was in its training text."""

from mtfarm.core.neural.vocabulary import UNKNOWN, Pieces


def familiarity(vocabulary: Pieces, text: str) -> float:
    """Return 1 or more for a word or sign that is one piece, and else 1 over its number of pieces.

    Frequent words are whole pieces. Vocabularies list the more frequent pieces first, so by Zipf's
    law a piece's count is about inverse to its id.
    """
    # What comes before it keeps out any prefix, and joins a sign to a word as a sentence would.
    gap = " " if text[0].isalpha() else ""
    pieces = vocabulary.encode(f"1{gap}{text}")[len(vocabulary.encode("1")) - 1 : -1]
    if not pieces or UNKNOWN in pieces:
        return 0
    return max(len(vocabulary) / pieces[0], 1) if len(pieces) == 1 else 1 / len(pieces)
