"""Whether a translation has its source's placeholders, addresses, code and mentions."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import count, islice

from mtfarm.core.translate.check.codes import Code, Scanned
from mtfarm.core.translate.check.fault import Fault, fault_of

_PRINTF = re.compile(r"%(?:\(([^()]*)\)|<(\w+)>|(\d+)\$)?(.*)", re.DOTALL)
_TITLED = re.compile(r"([^`]*`)[^`<]*<([^<>`]+)>(`_*)", re.DOTALL)
_AUTOMATIC = re.compile(r"\{[!:}]")
_GOES_ON = re.compile(r"[A-Za-z0-9_]|[./-][A-Za-z0-9]")

#: The fields of `strftime`, by what they show. A translation may choose another of the same kind.
_DATE_FIELDS = {
    letter: letters
    for letters in ("YyG", "bBmh", "de", "HIkl", "M", "S", "aA", "Zz")
    for letter in letters
}

#: How many codes that seem lost are looked for again in the whole text.
_SOUGHT = 20


def differing_placeholders(source: Scanned, target: Scanned, *, arguments: bool) -> list[Fault]:
    """Return a fault if a code is lost, broken or invented, or takes another argument."""
    skipped = ("tag",) if arguments else ("tag", "printf", "braces")
    ours, theirs = ([c for c in side.codes if c.kind not in skipped] for side in (source, target))
    if [code.text for code in ours] == [code.text for code in theirs]:
        return []
    dated = any(code.kind == "printf" and code.text[-1] in "YyBbHIMm" for code in ours)
    wanted, found = list(_keys(ours, dated)), list(_keys(theirs, dated))
    lost, extra = _surplus(wanted, found), _surplus(found, wanted)
    hidden = {c.text for c in islice(lost, _SOUGHT) if _is_hidden(c, source, target, theirs)}
    hidden |= {c.text for c in islice(extra, _SOUGHT) if _is_hidden(c, target, source, ours)}
    culprits = [code.text for code in lost if code.text not in hidden]
    # An address that touches a word of a script with no spaces takes some of it in.
    culprits += (c.text for c in extra if not any(c.text.startswith(own) for own in hidden))
    return fault_of("placeholder", "A placeholder differs", culprits)


def _keys(codes: list[Code], dated: bool) -> Iterator[tuple[Hashable, Code]]:
    """Yield each code with a key that its right forms share, as `%s` and `%1$s` do."""
    places, fields = count(1), count()
    for code in codes:
        key: Hashable = code.text
        if code.kind == "printf" and (parts := _PRINTF.fullmatch(code.text)):
            name, form = parts[1] or parts[2] or parts[3], parts[4]
            if dated and not name:
                if form[-1] in "pP":
                    continue
                key = _DATE_FIELDS.get(form[-1], form)
            else:
                for _ in range(0 if name else form.count("*")):
                    next(places)
                key = name or str(next(places)), re.sub(r"\d+\$", "", form)
        elif code.kind == "braces":
            if _AUTOMATIC.match(code.text):
                key = f"{{{next(fields)}{code.text[1:]}"
            elif code.text.startswith("{{") or "$" in code.text[1:]:
                key = code.text.replace(" ", "")
        elif code.kind == "quoted" and (titled := _TITLED.fullmatch(code.text)):
            key = "".join(titled.groups())  # The title of a link in reST is for people.
        yield key, code


def _surplus(ours: list[tuple[Hashable, Code]], theirs: list[tuple[Hashable, Code]]) -> list[Code]:
    more = Counter(key for key, _ in ours) - Counter(key for key, _ in theirs)
    return [code for key, code in dict(ours).items() if key in more]


def _is_hidden(code: Code, own: Scanned, other: Scanned, recognized: list[Code]) -> bool:
    """Whether the other text has the code as often, but where its neighbours disguise it."""
    text = code.text
    if any(found.text == text for found in recognized) and code.kind in ("printf", "braces"):
        return False
    if other.text.count(text) != own.text.count(text):
        return False
    end = other.text.index(text) + len(text)
    open_ended = code.kind != "printf" and (text[-1].isalnum() or text[-1] == "/")
    return not (open_ended and _GOES_ON.match(other.text, end))
