"""The calls of `Farm` that use a tool which the workers' owner has installed."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import check_handle, language_pair, listed, refs_of
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_flag
from mtfarm.core.text.languages import parse_language
from mtfarm.db import roster
from mtfarm.handles.corpora import Text
from mtfarm.handles.system import System
from mtfarm.workers import tools
from mtfarm.workers.job import Json
from mtfarm.workers.kinds.systems.tools import AddToolSystem, Call, RunTool


class ExternalCalls(Calls):
    def run_tool(
        self,
        tool: str,
        texts: Text | Sequence[Text],
        *,
        lang: str | None = None,
        tokenized: bool | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> Text:
        """Run a tool over whole texts, as one job. `lang` and `tokenized` describe its output.

        They default to those of the first text.
        """
        if not (texts := listed(texts)):
            raise InputError("Give the tool at least one text.")
        for text in texts:
            check_handle(self._session, "Each text", text, Text)
        if tokenized is None:
            tokenized = texts[0]._traits.tokenized
        check_flag("tokenized", tokenized)
        call = self._call(tool, settings, len(texts))
        refs = refs_of(texts)
        job = RunTool(call, refs, parse_language(lang or texts[0].lang), tokenized)
        return Text._ask(self._session, job, f"{tool} of {texts[0]._label}", name, priority)

    def tool_system(
        self,
        tool: str,
        *,
        langs: tuple[str, str],
        tokenized: bool = False,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """A system that translates with a tool, which gives one line for each line."""
        check_flag("tokenized", tokenized)
        job = AddToolSystem(self._call(tool, settings, 1), language_pair(langs), tokenized)
        return System._ask(self._session, job, tool, name, priority)

    def _call(self, tool: str, settings: Json, texts: int) -> Call:
        """The newest version that a live worker has, or else this machine's."""
        workers = [] if self._session.settings.home else roster.alive(self._session.database)
        theirs = {worker.name: worker.tools[tool] for worker in workers if tool in worker.tools}
        if theirs:
            known = _newest(tool, theirs)
        elif tool in tools.installed():
            known = tools.descriptions()[tool]
            tools.check_unchanged(tool, known["digest"])
        else:
            names = sorted({*tools.installed(), *(name for w in workers for name in w.tools)})
            raise InputError(
                f"No tool called {tool!r:.80} is installed here or on a live worker. "
                f"There are: {', '.join(names) or 'none'}."
            )
        if known["command"] and texts > 1:
            raise InputError(f"{tool} is a command, which reads one text, and was given {texts}.")
        values = tools.resolve(known["settings"], settings)
        return Call(tool, known["version"], known["queue"], values, known.get("digest", ""))


def _newest(tool: str, described: dict[str, Json]) -> Json:
    """Of each worker's description of a tool, the highest version, in the code that most have."""
    version = max(found["version"] for found in described.values())
    groups = defaultdict(list)
    for worker, found in described.items():
        if found["version"] == version:
            groups[found.get("digest", "")].append(worker)
    chosen = groups.pop(max(groups, key=lambda digest: (bool(digest), len(groups[digest]), digest)))
    if groups:
        warnings.warn(
            f"The workers have different code for the tool {tool}. This call uses that of "
            f"{chosen[0]}, and not that of {min(groups.values())[0]}. Install the same code on "
            "all and restart them, or raise the newer one's version.",
            stacklevel=4,
        )
    return described[chosen[0]]
