"""What a page declares of its language, direction and encoding, which follow the translation."""

from functools import lru_cache

import langcodes
import webencodings

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.html.tokens import Token
from mtfarm.core.text.languages import is_language, is_right_to_left, normal_code

_ROOTS = "html", "body"


class Declarations:
    """It is shown the doctype and each start tag that is translated, in order."""

    def __init__(self, document: Document) -> None:
        self._document, self._target = document, document.langs[1]
        self._directions = tuple(map(text_direction, document.langs))
        #: Whether the root has been seen, and whether the encoding is known to a browser.
        self._has_root = False
        self._has_charset = bool(document.file.mark) or ".xhtml" in document.file.name.lower()
        self._doctype_end: int | None = None
        #: Where a `<meta>` can go. A fragment has no such place.
        self._head: int | None = None
        document.encode = self._encode

    def is_foreign(self, code: str) -> bool | None:
        return is_foreign(code, *self._document.langs)

    def doctype(self, token: Token) -> None:
        if self._head is None:
            self._head = self._doctype_end = token.end

    def check(self, tag: Token) -> None:
        """Refuse a page in another language, and note what this start tag says of the encoding."""
        name, attributes = tag.name, tag.attributes
        code = attributes.get("lang") or attributes.get("xml:lang", "")
        if name in _ROOTS and self.is_foreign(code):
            self._document.check_language(0, code)
        if name in ("html", "head") or (name == "body" and self._head is None):
            self._head = tag.start if name == "body" else tag.end
        if name == "meta":
            content = attributes.get("content", "") if "http-equiv" in attributes else ""
            self._has_charset |= "charset" in attributes or "charset" in content.lower()

    def changes(self, tag: Token, is_inline: bool) -> dict[str, str]:
        """Return the attributes of this start tag that are to change, or to be added."""
        attributes, (old, new) = tag.attributes, self._directions
        names = ["lang", "xml:lang"]
        names += ["content"] * (attributes.get("http-equiv", "").lower() == "content-language")
        found = {n: self._target for n in names if self.is_foreign(attributes.get(n, "")) is False}
        # Within a sentence, `dir` mostly marks a number or a name, which keeps its direction.
        if old != new and attributes.get("dir", "").lower() == old and (found or not is_inline):
            found["dir"] = new
        if tag.name in _ROOTS and not self._has_root:
            self._has_root = True
            if not any(name.startswith("_") for name in attributes):  # A template may write them.
                found |= {"lang": self._target} if not attributes.get("lang") else {}
                found |= {"dir": new} if new == "rtl" != old and "dir" not in attributes else {}
        return found

    def finish(self) -> None:
        """Give a root to a page that leaves it out, if it must state its direction."""
        at, (old, new) = self._doctype_end, self._directions
        if at is not None and not self._has_root and new == "rtl" != old:
            root = f'<html lang="{self._target}" dir="rtl">'
            text = self._document.file.text
            self._document.patch(at - 1, at, lambda: text[at - 1] + root)

    def _encode(self, text: str) -> bytes:
        file = self._document.file
        if self._head is not None and not self._has_charset and not text.isascii():
            at = len(self._document.copy(0, self._head))
            text = f'{text[:at]}<meta charset="{_web_name(file.codec)}"/>{text[at:]}'
        return file.encode(text, errors="xmlcharrefreplace")


@lru_cache(256)
def is_foreign(code: str, source: str, target: str) -> bool | None:
    """Whether a `lang` names another language than the source, or `None` if it names none."""
    if source == target:
        return None
    tag = normal_code(code) if len(code) < 50 else ""
    if not tag.isascii() or not langcodes.tag_is_valid(tag) or tag.startswith(("und", "mul", "x-")):
        return None
    return not is_language(tag, source)


def text_direction(lang: str) -> str:
    return "rtl" if is_right_to_left(lang) else "ltr"


def _web_name(codec: str) -> str:
    """Return the name by which browsers know one of Python's codecs."""
    names = sorted(set(webencodings.LABELS.values()) - {"replacement"})
    return next((own for own in names if webencodings.lookup(own).codec_info.name == codec), codec)
