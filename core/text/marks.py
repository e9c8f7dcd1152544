"""The characters that stand for protected spans in a sentence."""

#: In raw text each protected span reaches the engine as one of these Unicode noncharacters,
#: numbered from the first within its sentence. In tokenized text they are ordinary characters.
MARKS = "".join(map(chr, range(0xFDD0, 0xFDF0)))

#: The marks of a sentence that are tags with their partner in it, each opening one with its closer.
Pairs = tuple[tuple[str, str], ...]
