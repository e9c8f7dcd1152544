"""The calls of `Farm` that keep part of a corpus."""

from typing import Any, TypeVar

from mtfarm.calls import Calls
from mtfarm.calls.arguments import check_handle, check_match, lists_settings, settings_from
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_integer
from mtfarm.core.select.settings import METHODS, CleanSettings
from mtfarm.handles.corpora import Corpus, Text
from mtfarm.workers.job import Input, encode_fields
from mtfarm.workers.kinds.data.cleaning import Clean
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.data.subsets import Select, SelectText

_Pool = TypeVar("_Pool", Corpus, Text)


class SelectingCalls(Calls):
    @lists_settings(CleanSettings)
    def clean(
        self, corpus: Corpus, *, name: str | None = None, priority: int = 0, **settings: Any
    ) -> Corpus:
        """Drop empty, duplicate, overlong, untranslated, lopsided and wrong-language pairs.

        `.stats["dropped"]` counts each reason, and `.dropped` and `.save_dropped` give the pairs.
        """
        chosen = settings_from(CleanSettings, settings)
        check_handle(self._session, "corpus", corpus, Corpus)
        job = Clean(corpus._ref, chosen)
        return Corpus._ask(self._session, job, f"{corpus._label} cleaned", name, priority)

    @lists_settings(METHODS)
    def select(
        self,
        corpus: _Pool,
        *,
        like: Text | Corpus | None = None,
        method: str = "fda5",
        words: int | None = None,
        known: Text | Corpus | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> _Pool:
        """The part of a corpus or text that best serves to translate `like`, in at most `words`.

        The methods are "fda5", "infrequent", "cross-entropy" and "random". Only sources are read.
        For "infrequent", `known` is in-domain data whose n-grams count as already seen.
        """
        check_choice("method", method, METHODS)
        for size in settings.keys() & {"lines", "pairs", "sentences", "size"}:
            raise InputError(f"There is no setting {size}=. A selection's size is its words=.")
        chosen = encode_fields(settings_from(METHODS[method], settings))
        kind: Any = Text if isinstance(corpus, Text) else Corpus
        check_handle(self._session, "corpus", corpus, kind)
        if words is not None:
            check_integer("words", words, 1, 10**12)
        if like is None and method != "random":
            raise InputError(f"method={method!r} needs like=, the text or corpus to select for.")
        if known is not None and method != "infrequent":
            raise InputError('known= is only for method="infrequent".')
        texts = self._source("like", like, corpus), self._source("known", known, corpus)
        job = (SelectText if kind is Text else Select)(corpus._ref, *texts, method, words, chosen)
        subject = f"{method} of {corpus._label}" + (f" for {like._label}" if like else "")
        selection: _Pool = kind._ask(self._session, job, subject, name, priority)
        return selection

    def _source(self, argument: str, given: Any, pool: Text | Corpus) -> Input | None:
        if given is None:
            return None
        paired = not isinstance(given, Text)
        check_handle(self._session, argument, given, Corpus if paired else Text)
        lost_capitals = given._traits.lowercase and given._traits.tokenized
        check_match(pool, given, sides=1, casing=lost_capitals)
        return Side(given._ref, 0) if paired else given._ref
