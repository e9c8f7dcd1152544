"""Counts of target words, of phrases and of unknown words, with Moses's signs."""

from mtfarm.core.phrase.features.base import Feature, Values
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import UNKNOWN_PENALTY


class Penalties(Feature):
    names = ("word_penalty", "phrase_penalty", "unknown")

    def score(self, options: Options, values: Values) -> None:
        words, phrases, unknown = values
        words[:] = options.word_starts[:-1] - options.word_starts[1:]
        phrases[:] = 1
        unknown[len(options.entries) :] = [
            UNKNOWN_PENALTY if option.unknown else 0 for option in options.given
        ]
        if options.avoided is not None:
            unknown[: len(options.entries)] = UNKNOWN_PENALTY * options.avoided
