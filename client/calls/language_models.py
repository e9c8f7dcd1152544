"""The calls of `Farm` that make and measure language models."""

from collections.abc import Iterable, Sequence
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import (
    FilePath,
    check_handle,
    check_match,
    check_path,
    listed,
    lists_settings,
    paths_among,
    refs_of,
    settings_from,
    title_of,
)
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_flag, check_integer, check_number
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.neural.settings import NeuralLmSettings
from mtfarm.core.systems.language_models import JointLm, lm_kind
from mtfarm.core.text.convention import BOUNDARIES
from mtfarm.core.text.languages import parse_language
from mtfarm.core.text.line_files import check_lines, read_lines
from mtfarm.files import inputs
from mtfarm.files.edits import note_inputs
from mtfarm.files.origins import note_origins
from mtfarm.handles.corpora import Text
from mtfarm.handles.handle import Handle
from mtfarm.handles.models import LanguageModel
from mtfarm.workers.job import Input, Job
from mtfarm.workers.kinds.lm.any_model import FitMixture, Interpolate, Perplexity
from mtfarm.workers.kinds.lm.neural import PrepareNeuralLm, TrainNeuralLm
from mtfarm.workers.kinds.lm.ngrams import ImportLm, TrainLm

Vocabulary = LanguageModel | Text | FilePath | Iterable[str]


class LanguageCalls(Calls):
    @lists_settings(LmSettings)
    def train_lm(
        self,
        text: Text,
        order: int = LmSettings.order,
        *,
        vocabulary: int | Vocabulary | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> LanguageModel:
        """Estimate an n-gram model by interpolated modified Kneser-Ney. `prune=` makes it smaller.

        `vocabulary` is a number of most frequent words, or a model, text, file or list of words.
        """
        check_handle(self._session, "text", text, Text)
        chosen = settings_from(LmSettings, {"order": order, **settings})
        job = TrainLm(chosen, **self._training_text(text, vocabulary, encoding))
        subject = f"{order}-grams of {text._label}"
        return LanguageModel._ask(self._session, job, subject, name, priority)

    @lists_settings(NeuralLmSettings)
    def train_neural_lm(
        self,
        text: Text,
        dev: Text,
        *,
        arch: str = NeuralLmSettings.arch,
        vocabulary: int | Vocabulary | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> LanguageModel:
        """Train a "brnn", which is bidirectional, or an "rnn", "feedforward" or "transformer".

        `vocabulary` is as in `train_lm`. The main settings are `size=`, `seed=`, and one of
        `minutes=` and `updates=`. With neither of those, training stops when dev perplexity does.
        """
        chosen = settings_from(NeuralLmSettings, {"arch": arch, **settings})
        check_handle(self._session, "text", text, Text)
        check_handle(self._session, "dev", dev, Text)
        check_match(text, dev)
        data = PrepareNeuralLm(**self._training_text(text, vocabulary, encoding))
        job, subject = TrainNeuralLm(data, dev._ref, chosen), f"{arch} of {text._label}"
        return LanguageModel._ask(self._session, job, subject, name, priority)

    def import_lm(
        self,
        arpa: FilePath,
        *,
        lang: str,
        tokenized: bool = True,
        lowercase: bool = False,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> LanguageModel:
        """Add an ARPA file. Give `tokenized=False` only for one that mtfarm made from raw text."""
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        job = self._arpa(arpa, encoding, parse_language(lang), tokenized, lowercase)
        lm = LanguageModel._ask(self._session, job, title_of(arpa), name, priority, [arpa])
        note_origins(lm, [arpa])
        return lm

    def interpolate(
        self,
        lms: Sequence[LanguageModel],
        *,
        weights: Sequence[float] | None = None,
        dev: Text | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> LanguageModel:
        """Mix language models with these `weights`, or with those that make `dev` likeliest.

        With neither, `rescore` chooses weights by its metric, and `perplexity` takes equal ones.
        """
        if len(members := listed(lms)) < 2:
            raise InputError("interpolate needs a list of at least two language models.")
        for member in members:
            check_handle(self._session, "Each of lms", member, LanguageModel)
            check_match(members[0], member, casing=True)
            if lm_kind(member._traits.engine) is JointLm:
                raise InputError(f"{member._label} is a joint model, which cannot be interpolated.")
        shares = None if weights is None else _shares(listed(weights), len(members))
        job: Job = Interpolate(refs_of(members), shares)
        if dev is not None:
            if weights is not None:
                raise InputError("Give weights= or dev=, not both.")
            check_handle(self._session, "dev", dev, Text)
            check_match(members[0], dev)
            job = FitMixture(job, dev._ref)
        subject = " mixed with ".join(member._label for member in members)
        return LanguageModel._ask(self._session, job, subject, name, priority)

    def perplexity(
        self,
        lm: LanguageModel,
        text: Text,
        *,
        vocabulary: Vocabulary | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> Handle:
        """Score a text. `.stats` has its `perplexity`, unknown words included, and their share.

        With a `vocabulary`, only its words count, so that models that know different words compare.
        """
        check_handle(self._session, "lm", lm, LanguageModel)
        check_handle(self._session, "text", text, Text)
        check_match(lm, text)
        if isinstance(vocabulary, int | float):
            raise InputError("Here vocabulary must be a model, a text, a file or a list of words.")
        job = Perplexity(lm._ref, text._ref, self._vocabulary(text, vocabulary, encoding))
        return Handle._ask(self._session, job, f"{text._label} under {lm._label}", name, priority)

    def _arpa(
        self, path: FilePath, encoding: str | None, lang: str, tokenized: bool, lowercase: bool
    ) -> ImportLm:
        words = {"lang": lang, "tokenized": tokenized, "lowercase": lowercase}
        model = {"engine": "ngram", "words": words | {"version": BOUNDARIES}}
        stored = inputs.import_arpa(self._session, path, encoding)
        if not tokenized and stored["foreign"]:
            raise InputError(
                f"{path} does not have mtfarm's tokens, such as ￭. for a full stop, so it cannot "
                "serve raw text. Use it with tokenized text, or train a model with train_lm."
            )
        return ImportLm(model | {"files": stored["files"]}, stored["stats"])

    def _training_text(self, text: Text, vocabulary: Any, encoding: str | None) -> dict[str, Any]:
        """The fields of a `TextJob`."""
        if isinstance(vocabulary, int | float):
            check_integer("vocabulary", vocabulary, 1, 10**9)
            return {"text": text._ref, "shortlist": vocabulary}
        return {"text": text._ref, "vocabulary": self._vocabulary(text, vocabulary, encoding)}

    def _vocabulary(self, text: Text, given: Any, encoding: str | None) -> Input | None:
        """The job whose words are those of a model, a text, a file or a list."""
        if given is None:
            return None
        if isinstance(given, Handle):
            kind = Text if isinstance(given, Text) else LanguageModel
            check_handle(self._session, "vocabulary", given, kind)
            check_match(text, given)
            return given._ref
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        note_inputs(self._session.store, paths_among([given]))
        words = set()
        for line in check_lines(given) if is_list else read_lines(check_path(given), encoding):
            if " " in (word := line.replace("\t", " ").strip(" ")):
                raise InputError(
                    f"A vocabulary has one word on each line, and {line!r:.40} is several. "
                    "Leave out any counts. For the words of a text, give farm.add_text(…)."
                )
            words.add(word)
        if not (words := words - {"", "<s>", "</s>", "<unk>", "<UNK>"}):
            raise InputError("vocabulary has no words. Leave it out to keep every word.")
        return inputs.lines_as_text(self._session, sorted(words), text.lang, True)


def _shares(weights: list[Any], members: int) -> tuple[float, ...]:
    """The weights, scaled to a sum of 1."""
    numbers = [check_number("Each of weights", weight, 0, 10**9) for weight in weights]
    if len(numbers) != members or not any(numbers):
        raise InputError(f"weights must be {members} numbers that are not all 0, not {weights!r}.")
    return tuple(round(number / sum(numbers), 12) for number in numbers)
