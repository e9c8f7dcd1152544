"""A corpus's languages, tokenization and casing, which a system trained on it must follow."""

from dataclasses import dataclass

#: The version of `tokenizer.py`. It rises with any change to the tokens of any raw text.
BOUNDARIES = 1

#: The version of `typography.py`. A system of version 0 was trained on text as it was written.
NORMALIZING = 1


@dataclass(frozen=True)
class Convention:
    """The languages, as normalized BCP 47 tags, and the form of the text.

    With `tokenized`, tokens are what spaces separate, and nothing is masked, split into
    sentences or recased. With `lowercase`, an engine sees and writes only lower case.
    """

    source_lang: str
    target_lang: str
    tokenized: bool = False
    lowercase: bool = False
