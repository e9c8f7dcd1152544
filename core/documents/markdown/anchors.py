"""Links to a page's own headings, whose anchors are made of their words and so change with them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote

import regex

_LINK = re.compile(r"""((?:\A\]\(|\]:)\s{0,9}<?#|\bhref=["']#)([^\s"'<>()]++)""")
_EXPLICIT = re.compile(r"""(?:\b(?:id|name)=["']|\{(?::|/\*)? ?#)([^\s"'}]++)""")


class Anchors:
    def __init__(self, page: str) -> None:
        self._page = page
        #: For each heading, a function that gives its plain text and that of its translation.
        self.headings: list[Callable[[], tuple[str, str]]] = []

    def relink(self, markup: str) -> str:
        """Point the links in this tag, definition or end of a link at the translated headings."""
        return _LINK.sub(self._relinked, markup) if "#" in markup else markup

    def _relinked(self, link: re.Match[str]) -> str:
        return link[1] + self._moved.get(_key(unquote(link[2]).lower()), link[2])

    @cached_property
    def _moved(self) -> dict[str, str]:
        texts = [heading() for heading in self.headings]
        old, new = _slugs(own for own, _ in texts), _slugs(own for _, own in texts)
        stay = {_key(name.lower()) for name in _EXPLICIT.findall(self._page)}
        pairs = zip(old, new, strict=True)
        return {_key(a): b for a, b in pairs if a != b and b and _key(a) not in stay}


def _slugs(headings: Iterable[str]) -> Iterator[str]:
    """Yield each heading's anchor as GitHub makes it. A repeated one gets a number."""
    seen = Counter[str]()
    for heading in headings:
        slug = re.sub("[ \n]", "-", regex.sub(r"[^\w \n-]", "", heading.strip().lower()))
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def _key(slug: str) -> str:
    """Return a slug without the hyphens on which the makers of sites differ."""
    return re.sub("-+", "-", slug).strip("-")
