"""The characters that stand for protected spans in a sentence."""

#: In raw text each protected span reaches the engine as one of these Unicode noncharacters,
#: numbered from the first within its sentence. In tokenized text they are ordinary characters.
MARKS = "".join(map(chr, range(0xFDD0, 0xFDF0)))

#: A sentence's paired tags, each as (the mark of the opening tag, the mark of the closing tag).
Pairs = tuple[tuple[str, str], ...]
