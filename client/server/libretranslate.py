"""LibreTranslate's protocol, which Weblate and many other programs speak."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from babel import Locale
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from mtfarm.core.documents.pairs.units import breaks_format
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import base_language
from mtfarm.server.corrections import Correction
from mtfarm.server.direction import Direction
from mtfarm.server.fields import Fields, all_fields, text_field
from mtfarm.server.refusals import MAX_ALTERNATIVES, Refusal, busy, log
from mtfarm.server.service import Service, fitting
from mtfarm.server.texts import FAULTS_HEADER, checked

#: How much of a request tells its language.
_SAMPLE_CHARS = 2_000


async def languages(service: Service, request: Request) -> Response:
    """List the codes. It needs no key, since Weblate sends none here.

    A client takes only the codes that are listed, so `pt` is listed too where it means `pt-BR`.
    """
    pairs, names = service.pairs, Locale("en").languages
    codes = sorted({code for pair in pairs for tag in pair for code in (tag, base_language(tag))})
    targets = {
        source: [target for target in codes if len(fitting(pairs, source, target)) == 1]
        for source in codes
    }
    used = {code for source, own in targets.items() if own for code in (source, *own)}
    return JSONResponse(
        [
            {"code": code, "name": _name(code, names), "targets": targets[code]}
            for code in sorted(used)
        ]
    )


async def translate(service: Service, request: Request) -> Response:
    if all(own.queue.is_full for own in service.directions()):
        raise busy()
    fields = await _admitted(service, request)
    texts, alternatives = _texts(fields), _alternatives(fields)
    if (format := text_field(fields, "format", "text")) not in ("text", "html"):
        raise Refusal(400, "Invalid request: format must be text or html")
    if _is_weblates_probe(service, fields):
        fault = "This server has no en→de, so Weblate's test of its settings was copied."
        body = {"translatedText": texts, "faults": [[fault]]}
        return JSONResponse(body, headers={FAULTS_HEADER: "1"})
    direction, detected = await _direction(service, fields, texts)
    answers = await direction.translate(texts, html=format == "html", nbest=alternatives + 1)
    faults = sum(len(answer.faults) for answer in answers)
    columns: dict[str, list[Any]] = {"translatedText": [answer.texts[0] for answer in answers]}
    if detected:
        columns["detectedLanguage"] = [detected] * len(answers)
    if alternatives:
        columns["alternatives"] = [answer.texts[1:] for answer in answers]
    if faults:
        columns["faults"] = [answer.faults for answer in answers]
    is_list = isinstance(fields["q"], list)
    shaped = {name: values if is_list else values[0] for name, values in columns.items()}
    return JSONResponse(shaped, headers={FAULTS_HEADER: str(faults)})


async def detect(service: Service, request: Request) -> Response:
    texts = _texts(await _admitted(service, request))
    return JSONResponse([await _detected(texts, (tag for pair in service.pairs for tag in pair))])


async def suggest(service: Service, request: Request) -> Response:
    """Take `s` as the right translation of `q`."""
    fields = await _admitted(service, request)
    source, target = (text.strip() for text in checked([text_field(fields, key) for key in "qs"]))
    if not (source and target):
        raise Refusal(400, "Invalid request: q and s must not be blank")
    direction, _ = await _direction(service, fields, [source])
    if await asyncio.to_thread(breaks_format, source, target):
        raise Refusal(400, "The correction was not taken, since its placeholders are not q's.")
    try:
        correction = Correction(*direction.langs, source, target)
        await asyncio.to_thread(service.corrections.add, correction)
    except (OSError, InputError) as error:
        log.error("%s", error)
        raise Refusal(500, "The correction could not be stored. The log says why.") from None
    service.metrics.corrections.inc()
    return JSONResponse({"success": True})


async def _admitted(service: Service, request: Request) -> Fields:
    fields = await all_fields(request)
    service.access.check_key(request.headers, fields.get("api_key"))
    return fields


def _is_weblates_probe(service: Service, fields: Fields) -> bool:
    """Weblate saves no settings unless this very request succeeds, whatever the server's pairs."""
    asked = [fields.get(name) for name in ("q", "source", "target")]
    return asked == [["test"], "en", "de"] and len(fitting(service.pairs, "en", "de")) != 1


def _texts(fields: Fields) -> list[str]:
    if not (isinstance(texts := fields.get("q"), list) and texts):
        return checked([text_field(fields, "q")])
    if not all(isinstance(text, str) for text in texts):
        raise Refusal(400, "Invalid request: q must be a string or a list of strings")
    return checked(texts)


def _alternatives(fields: Fields) -> int:
    if (given := str(fields.get("alternatives") or 0)) not in map(str, range(MAX_ALTERNATIVES + 1)):
        raise Refusal(400, f"Invalid request: alternatives must be from 0 to {MAX_ALTERNATIVES}")
    return int(given)


async def _direction(
    service: Service, fields: Fields, texts: Sequence[str]
) -> tuple[Direction, Fields | None]:
    """Return the direction and, for `auto`, which of the target's sources the texts are in."""
    source, target = text_field(fields, "source"), text_field(fields, "target")
    if source != "auto" or not (pairs := fitting(service.pairs, None, target)):
        return service.direction(source, target), None
    detected = await _detected(texts, (pair[0] for pair in pairs))
    return service.direction(detected["language"], target), detected


async def _detected(texts: Sequence[str], langs: Iterable[str]) -> Fields:
    def likeliest() -> Fields:
        from mtfarm.core.select.language_id import probabilities

        found = probabilities(" ".join(texts)[:_SAMPLE_CHARS], langs)
        best = max(found, key=found.__getitem__)
        return {"confidence": round(100 * found[best], 1), "language": best}

    return await asyncio.to_thread(likeliest)


def _name(code: str, names: Any) -> str:
    language, _, variety = code.partition("-")
    return str(names.get(language, language)) + (f" ({variety})" if variety else "")
