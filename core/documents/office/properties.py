"""The properties of Word's runs and paragraphs: which show, and which follow the language.

Word has a second set of bold, italics and size for complex scripts, such as Arabic and Thai. A run
that has the flag `rtl` or `cs` uses that set, and `rtl` must not be set on left-to-right letters.
"""

from functools import cache, partial

import langcodes
import regex

from mtfarm.core.documents.office.parts import (
    XmlPart,
    canonical,
    find,
    prefix_of,
    proofing_tag,
    value_of,
    with_children,
)
from mtfarm.core.documents.xml import tree
from mtfarm.core.documents.xml.tree import Node
from mtfarm.core.text.languages import is_right_to_left

#: The children of a run's properties in the schema's order, up to the last that is ever set.
_RUN = """
    ins del moveFrom moveTo rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow
    emboss imprint noProof snapToGrid vanish webHidden color spacing w kern position sz szCs
    highlight u effect bdr shd fitText vertAlign rtl cs em lang
"""
#: The same for the properties that have a direction, each up to the child that sets it.
_DIRECTED = {
    "pPr": """
        pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers
        pBdr shd tabs suppressAutoHyphens kinsoku wordWrap overflowPunct topLinePunct autoSpaceDE
        autoSpaceDN bidi
    """,
    "tblPr": "tblStyle tblpPr tblOverlap bidiVisual",
    "sectPr": """
        headerReference footerReference footnotePr endnotePr type pgSz pgMar paperSrc pgBorders
        lnNumType pgNumType cols formProt vAlign noEndnote titlePg textDirection bidi
    """,
}
_TWINS = {"b": "bCs", "i": "iCs", "sz": "szCs"}
_UNSEEN = {"lang", "noProof", "rtl", "cs", "kern"}
#: Letter spacing of under a point is what converters from PDF put on every other word.
_SLIGHT_SPACING = regex.compile(r"-?1?\d")

_EAST_ASIAN = {"Hans", "Hant", "Jpan", "Kore"}
#: The complex scripts that run from left to right.
_COMPLEX = "Beng Deva Gujr Guru Khmr Knda Laoo Mlym Mymr Orya Sinh Taml Telu Thai Tibt"

_RIGHT, _LEFT = r"\p{bc=R}\p{bc=AL}", r"\p{bc=L}\p{bc=EN}"
_LETTERS = "".join(rf"\p{{{script}}}" for script in _COMPLEX.split())
_LEFT_TO_RIGHT = regex.compile(
    rf"(?<![0-9])[0-9]*+\p{{bc=L}}"
    rf"(?:[^{_RIGHT}{_LEFT}()\t]*+(?:[{_LEFT}]\p{{M}}*+|\([^{_RIGHT}()\t]*+\)))*+"
)
_OTHERS = regex.compile(
    rf"(?P<rtl>[{_RIGHT}](?:[^{_RIGHT}\p{{bc=L}}\t]*+[{_RIGHT}])*+\p{{M}}*+)"
    rf"|(?P<cs>[{_LETTERS}](?:[ \u200b-\u200d]*+[{_LETTERS}])*+)"
)


class Properties:
    def __init__(self, langs: tuple[str, str]) -> None:
        self._slots, self._tag = tuple(map(_slot, langs)), proofing_tag(langs[1])
        self._is_rtl = is_right_to_left(langs[1])
        self._turns = is_right_to_left(langs[0]) != self._is_rtl
        self._becomes_complex = self._slots[1] == "bidi" != self._slots[0]
        #: Whether the styles name a default language. If not, each translated run names it.
        self._has_default = False
        # A document has few distinct properties, and very many uses of them.
        self._looks: dict[str, frozenset[str]] = {}
        self._declared, self._directed = cache(self._with_language), cache(self._with_direction)
        self.of_run = cache(self._of_run)

    def look(self, part: XmlPart, properties: Node | None) -> frozenset[str]:
        """Return those of a run's properties that show in the source's script."""
        xml = part.text[properties.start : properties.end] if properties else ""
        if xml not in self._looks:
            children = properties.all() if properties else []
            self._looks[xml] = frozenset(filter(None, map(self._shown, children)))
        return self._looks[xml]

    def declare(self, part: XmlPart, node: Node, parent: Node) -> None:
        """Make any language or direction that this element sets the target's."""
        if node.name == "rPr" and (self._becomes_complex or node.first("lang")):
            part.rewrite(node, self._declared)
        elif node.name == "rPr" and self._turns and parent.name != "r":
            part.rewrite(node, partial(with_children, order=(), changes={"rtl": ""}))
        elif node.name == "rPrDefault":
            self._has_default |= bool(find(node, "rPr", "lang"))
        elif self._turns and node.name in _DIRECTED:
            in_text = parent.name in ("p", "pPr", "tbl", "body")
            if in_text or node.all("bidi", "bidiVisual"):
                part.rewrite(node, self._directed)

    def direction(self, part: XmlPart, paragraph: Node) -> str:
        """Return the properties that a paragraph without any needs."""
        if not (self._turns and self._is_rtl):
            return ""
        return self._directed(f"<{part.prefix(paragraph.start)}pPr/>")

    def flags(self, text: str) -> list[str]:
        """Return the flag that each character's run needs, which may be none."""
        flags = ["rtl" * self._is_rtl] * len(text)
        for found in (_LEFT_TO_RIGHT if self._is_rtl else _OTHERS).finditer(text):
            flags[found.start() : found.end()] = [found.lastgroup or ""] * len(found[0])
        return flags

    def _shown(self, node: Node) -> str:
        name, is_complex = node.name, self._slots[0] == "bidi"
        if name in _UNSEEN or (name in _TWINS.values() and not is_complex):
            return ""
        if name == "spacing" and _SLIGHT_SPACING.fullmatch(value_of(node)):
            return ""
        if name == "rFonts":
            font = {"val": "ascii", "bidi": "cs"}.get(self._slots[0], "eastAsia")
            return value_of(node, f"{font}Theme".replace("csT", "cst")) or value_of(node, font)
        if name in _TWINS and value_of(node) in ("1", "true", "on"):
            return canonical(Node(name, {}))
        return canonical(node)

    def _with_language(self, xml: str) -> str:
        children, changes = _children(xml), {}
        if "lang" in children:
            changes["lang"] = self._language(children["lang"])
        if self._becomes_complex:
            changes |= {twin: _renamed(children, own, twin) for own, twin in _TWINS.items()}
        return with_children(xml, _RUN.split(), changes)

    def _language(self, element: str) -> str:
        attributes = tree.parse("properties", element).attributes
        prefix = prefix_of(element) or prefix_of(f"<{next(iter(attributes), '')}")
        slots = dict.fromkeys(("val", self._slots[1]))
        return tree.with_attributes(element, {prefix + slot: self._tag for slot in slots if prefix})

    def _with_direction(self, xml: str) -> str:
        order = _DIRECTED[tree.parse("properties", xml).name].split()
        flag = f"<{prefix_of(xml)}{order[-1]}/>" * self._is_rtl
        return with_children(xml, order, {order[-1]: flag})

    def _of_run(self, xml: str, prefix: str, flag: str) -> str:
        """Return a source run's properties for a translated text that needs this flag."""
        empty = f"<{prefix}rPr/>"
        children = _children(xml or empty)
        changes = {name: f"<{prefix}{name}/>" * (name == flag) for name in ("rtl", "cs")}
        if not flag and ("rtl" in children or "cs" in children):
            twins = {own: _renamed(children, twin, own) for own, twin in _TWINS.items()}
            changes |= {own: element for own, element in twins.items() if element}
        if prefix and not self._has_default and "lang" not in children:
            changes["lang"] = self._language(f"<{prefix}lang/>")
        return with_children(xml or empty, _RUN.split(), changes).replace(empty, "")


def _slot(lang: str) -> str:
    """Return the attribute of `w:lang` that applies to text in this language."""
    script = langcodes.Language.get(lang).maximize().script
    if is_right_to_left(lang) or script in _COMPLEX.split():
        return "bidi"
    return "eastAsia" if script in _EAST_ASIAN else "val"


def _children(xml: str) -> dict[str, str]:
    return {own.name: xml[own.start : own.end] for own in tree.parse("properties", xml).all()}


def _renamed(children: dict[str, str], old: str, new: str) -> str:
    return regex.sub(rf"(</?(?:[^\s:/>]+:)?){old}(?=[\s/>])", rf"\g<1>{new}", children.get(old, ""))
