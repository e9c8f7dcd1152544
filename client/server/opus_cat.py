"""The protocol of OPUS-CAT's engine, whose plugins serve Trados, memoQ and OmegaT."""

import re
from collections.abc import Sequence

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from mtfarm.core.text.language_pairs import Pair, spelled
from mtfarm.core.text.languages import base_language
from mtfarm.server.batches import Answer
from mtfarm.server.direction import Direction
from mtfarm.server.fields import Fields, query_fields, text_field
from mtfarm.server.refusals import Refusal
from mtfarm.server.service import Service, fitting
from mtfarm.server.texts import FAULTS_HEADER, checked

#: The plugins have no setting for a key, so it may come first in the path, as a part of the host's.
PATH = re.compile(r"(?:/([^/]*)/[^/]*|/([^/]*))?/mtrestservice/(\w+)/?", re.IGNORECASE)

_SUBWORD = re.compile(r" ?\w+| ?\W")


async def answer(service: Service, request: Request) -> Response:
    """Paths and the names of parameters may be in any case, as in ASP.NET."""
    *keys, action = (PATH.findall(request.scope["path"]))[-1]
    fields = {name.lower(): value for name, value in query_fields(request).items()}
    service.access.check_key(request.headers, fields.get("tokencode"), *keys)
    match action := action.lower():
        case "listsupportedlanguagepairs":
            return JSONResponse([*dict.fromkeys("-".join(_bare(own)) for own in service.pairs)])
        case "getlanguagepairmodeltags":
            return JSONResponse(service.names(_direction(service, fields).langs))
        case "checkmodelstatus":
            try:
                langs = _direction(service, fields).langs
                return JSONResponse(f"mtfarm translates {spelled([langs])}.")
            except Refusal as refusal:  # Trados asks about each pair of a project, and shows this.
                return JSONResponse(str(refusal))
        case "preorderbatch":  # It only announces segments, each of which is then asked for.
            return Response()
        case "translatejson" | "translatepost" | "translate" | "translatestream":
            (text,) = checked([text_field(fields, "input", "")])
            (found,) = await _direction(service, fields).translate([text])
            headers = {FAULTS_HEADER: str(len(found.faults))}
            if action == "translatestream":
                return PlainTextResponse(found.texts[0], headers=headers)
            body = found.texts[0] if action == "translate" else _translation_pair(text, found)
            return JSONResponse(body, headers=headers)
        case "customize":
            raise Refusal(501, "This server does not train. Use `mtfarm train` on the memory.")
    raise Refusal(404, "This server does not have that action of OPUS-CAT's.")


def _direction(service: Service, fields: Fields) -> Direction:
    """Trados sends bare languages, so its `zh` also fits a system for `zh-Hant`."""
    codes = text_field(fields, "srclangcode"), text_field(fields, "trglangcode")
    if not fitting(service.pairs, *codes):
        codes = next((pair for pair in service.pairs if _bare(pair) == codes), codes)
    return service.direction(*codes, text_field(fields, "modeltag", ""))


def _bare(pair: Pair) -> Pair:
    return base_language(pair[0]), base_language(pair[1])


def _translation_pair(source: str, found: Answer) -> Fields:
    """Return a translation with the subwords and links by which a plugin puts its tags back.

    Without them Trados leaves a segment with tags empty. The links are the diagonal, so a tag
    lands as far into the translation as it was into the source.
    """
    text = found.texts[0]
    ours, theirs = _subwords(source), _subwords(text)
    forward = _diagonal(ours, theirs)
    return {
        "translation": text,
        "Translation": text,
        "SegmentedSourceSentence": ours,
        "SegmentedTranslation": theirs,
        "SegmentedAlignmentSourceToTarget": forward,
        "SegmentedAlignmentTargetToSource": _diagonal(theirs, ours),
        "AlignmentString": " ".join(f"{place}-{other}" for place, (other,) in forward.items()),
    } | ({"faults": found.faults} if found.faults else {})


def _subwords(text: str) -> list[str]:
    return [subword.replace(" ", "▁") for subword in _SUBWORD.findall(f" {text}")]


def _diagonal(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, list[int]]:
    slope = (len(theirs) - 1) / max(len(ours) - 1, 1)
    return {place: [round(place * slope)] for place in range(len(ours))}
