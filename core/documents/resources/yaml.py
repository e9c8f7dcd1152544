"""YAML message files. They are read as libyaml's events, so an alias is never expanded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import yaml

from mtfarm.core.documents.resources import detection, resources, yaml_scalars
from mtfarm.core.documents.resources.shapes import names_language
from mtfarm.core.documents.resources.tree import MAX_DEPTH, Draft, Edit, Entry, Piece, Resource

#: A node's anchor and tag.
_PROPERTIES = re.compile(r"(?>(?:[&!]\S*+(?>(?:\s++|#[^\n]*+)*))*)")
_COLON = re.compile(r"[ \t]*+:")
_BLOCK = re.compile("[|>]")
_LINE_REST = re.compile(r"[^\r\n]*+")
_NEXT_INDENT = re.compile(r"[\r\n]++(?:( *+)\S|\Z)")
#: The order of a date's fields in older Rails files. It is valid YAML, but libyaml refuses it.
_SYMBOLS = re.compile(r"(?<= order:) ++\[(?: *+:(?:year|month|day) *+,?){1,3}\]")
#: A longer key must follow a `?`.
_MAX_KEY = 1000
_STRING_TAGS = ("!", "tag:yaml.org,2002:str")
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(slots=True)
class Node(Entry):
    #: The column of its key or its dash, and that of its children's.
    column: int = 0
    inner_column: int = 0
    #: Where a map's first key starts, with any `?`.
    opening: int = 0
    #: Whether it stands within brackets or braces, and whether its children do.
    in_flow: bool = False
    is_flow: bool = False
    #: Its anchor and tag, as they are written.
    properties: str = ""
    #: The anchor that it defines or, if it is an alias, names.
    anchor: str | None = None
    is_alias: bool = False
    document: int = 0


class YamlFile(Resource):
    format = "yaml"

    def parse(self) -> None:
        #: Where each anchor is first defined, by the number of its document and its name.
        self._anchors: dict[tuple[int, str], int] = {}
        self._old_booleans = False
        text = _SYMBOLS.sub(lambda found: re.sub("[:a-z]", "0", found[0]), self.text)
        try:
            self._read(yaml.parse(text, yaml.CBaseLoader))
        except yaml.MarkedYAMLError as error:
            place = error.problem_mark.index if error.problem_mark else 0
            problem = "it has a tab" if text.startswith("\t", place) else error.problem
            raise self.error(place, f"this is not valid YAML ({problem})") from None
        except yaml.reader.ReaderError as error:
            place = len(self.text.encode()[: error.position].decode(errors="ignore"))
            raise self.error(place, "YAML allows no control character") from None
        #: How many documents it has, with those that have been added.
        self._documents = len(self.roots)

    def root(self, number: int) -> Entry:
        """A document that the file lacks is an empty one at its end."""
        if number < len(self.roots):
            return self.roots[number]
        end = len(self.text)
        return Node("", end, end, end, end, is_empty=True, column=-1, document=number)

    def written(self, entry: Entry, text: str) -> str:
        assert isinstance(entry, Node)
        raw = self.text[entry.value : entry.end]
        if entry.is_empty or not raw.partition("\n")[2].strip():
            return " " * (not raw) + self._inline(text, raw, entry.in_flow)
        if raw[0] not in "|>" or not self._can_encode(text):
            return self._inline(text, raw, entry.in_flow)
        header, *rows = raw.split("\n")
        indent = _indent(next(filter(str.strip, rows))) - _indent((entry.text or "").lstrip("\n"))
        width = max(*map(len, rows), 70) - indent - 10 if rows[1:] else len(text)
        written = yaml_scalars.block(text, header, indent, entry.column, max(width, 40))
        return written + raw[len(raw.rstrip("\n")) :]

    def written_key(self, entry: Entry, key: str) -> str:
        return self._inline(key, self.text[entry.start : entry.key_end], True)

    def added(self, parent: Entry, after: Entry | None, drafts: Sequence[Draft]) -> Iterator[Edit]:
        assert isinstance(parent, Node)
        if parent.in_flow or (parent.is_flow and parent.children):
            return self._added_in_flow(parent, after, drafts)
        if not parent.children:
            return self._filled(parent, drafts)
        at = self._line_end(after.end) if after else parent.opening
        drafts = self._resolvable(drafts, parent.document, at)
        blocks = not after or self._ends_block(at, parent.inner_column)
        pieces = list(self._lines(drafts, parent.inner_column, blocks))
        return ((at, at, piece) for piece in (pieces if after else pieces[1:] + pieces[:1]))

    def _read(self, events: Iterator[yaml.Event]) -> None:
        parents, key, skipped = list[Node](), None, 0
        for event in events:
            opens = isinstance(event, yaml.CollectionStartEvent)
            closes = isinstance(event, yaml.CollectionEndEvent)
            if skipped:  # A key that is itself a map or a list.
                skipped += opens - closes
                if skipped > MAX_DEPTH:
                    raise self.error(_span(event)[0], f"the nesting goes over {MAX_DEPTH} levels")
            elif closes:
                self._close(parents.pop(), _span(event)[1])
            elif not isinstance(event, yaml.NodeEvent):
                continue
            elif parents and not parents[-1].is_list and not key:
                key, skipped = event, opens
            else:
                node = self._node(event, key, parents[-1] if parents else None)
                self.attach(parents, node)
                parents, key = [*parents, node] if opens else parents, None

    def _node(self, event: yaml.NodeEvent, key: yaml.NodeEvent | None, parent: Node | None) -> Node:
        start, end = _span(event)
        value = found.end() if (found := _PROPERTIES.match(self.text, start, end)) else start
        node = Node(
            "", start, start, value, end, column=-1, document=len(self.roots) - bool(parent)
        )
        node.properties = " ".join(re.sub(r"\s#.*", "", self.text[start:value]).split())
        node.is_alias, node.anchor = isinstance(event, yaml.AliasEvent), event.anchor
        if node.anchor and not node.is_alias:
            self._anchors.setdefault((node.document, node.anchor), start)
        node.is_fixed = bool(node.anchor) and isinstance(event, yaml.ScalarEvent)
        if parent and key:
            self._take_key(node, key, parent)
        if parent:
            node.column, node.in_flow = parent.inner_column, parent.is_flow
        if isinstance(event, yaml.CollectionStartEvent):
            node.children, node.is_list = [], isinstance(event, yaml.SequenceStartEvent)
            node.is_flow = bool(event.flow_style)
            # The event ends where the first child starts, or after a dash that is not indented.
            is_late = node.is_list and not self.text.startswith("-", end)
            node.inner_column, node.opening = _end_column(event) - is_late, end
            node.is_fixed |= node.is_flow and start == end  # `[key: value]` has no braces.
        elif isinstance(event, yaml.ScalarEvent):
            self._take_scalar(node, event)
        return node

    def _take_key(self, node: Node, key: yaml.NodeEvent, parent: Node) -> None:
        node.start, node.key_end = _span(key)
        node.key = getattr(key, "value", self.text[node.start : node.key_end])
        # Dumpers write a long key after `?`, with its colon on the next line.
        if not _COLON.match(self.text, node.key_end):
            node.is_fixed = True
            parent.is_fixed |= (
                parent.is_flow or node.start == node.key_end or node.value == node.end
            )
        if parent.column < 0 and names_language(node.key, self.file.name):
            self._old_booleans = True  # Rails reads YAML 1.1.

    def _take_scalar(self, node: Node, event: yaml.ScalarEvent) -> None:
        if event.tag or event.style:
            node.text = event.value if event.tag in (None, *_STRING_TAGS) else None
        elif yaml_scalars.is_string(event.value, old_booleans=self._old_booleans):
            node.text = event.value
        else:
            node.is_empty = event.value in _NULLS
        if event.style in ("|", ">"):
            raw = self.text[node.value : node.end]
            spaces = "" if event.value.rstrip("\n").endswith(" ") else " "
            last = self._line_end(node.value + len(raw.rstrip(f"{spaces}\r\n")))
            keeps = "+" in raw[:3]  # Then the blank lines that follow are part of its value.
            node.end = max(last, node.end - 1) if keeps else last

    def _close(self, node: Node, end: int) -> None:
        node.end = node.children[-1].end if node.children and not node.is_flow else end

    def _filled(self, parent: Node, drafts: Sequence[Draft]) -> Iterator[Edit]:
        """Yield the edits that turn an empty value into a block of these entries."""
        is_root = parent.column < 0
        at = parent.end if is_root else self._line_end(parent.end)
        if not (drafts := self._resolvable(drafts, parent.document, at)):
            return
        column = 0 if is_root else parent.column + self._step
        pieces = list(self._lines(drafts, column, self._ends_block(at, column)))
        if is_root and parent.document >= self._documents:
            count = parent.document and parent.document + 1 - self._documents
            pieces, self._documents = ["\n", "---"] * count + pieces, parent.document + 1
        if is_root and self.text[at - 1 : at] in "\n":
            pieces = pieces[1:] + pieces[:1]
        if parent.value < parent.end:
            yield parent.value - self.text.startswith(" ", parent.value - 1), parent.end, ""
        yield from ((at, at, piece) for piece in pieces)

    def _added_in_flow(
        self, parent: Node, after: Entry | None, drafts: Sequence[Draft]
    ) -> Iterator[Edit]:
        at = after.end if after else parent.children[0].start if parent.children else parent.end
        if not (drafts := self._resolvable(drafts, parent.document, at)):
            return
        pieces = list(self._in_flow(drafts))
        if parent.children:
            pieces = [", ", *pieces] if after else [*pieces, ", "]
        else:
            brackets = "[]" if drafts[0].key is None else "{}"
            yield parent.value, at, " " * (parent.value == at) + brackets[0]
            pieces.append(brackets[1])
        yield from ((at, at, piece) for piece in pieces)

    def _resolvable(self, drafts: Sequence[Draft], document: int, at: int) -> list[Draft]:
        """Drop each alias whose anchor does not come before `at`, and each anchor that is taken."""
        kept = []
        for draft in drafts:
            like = draft.like
            assert isinstance(like, Node)
            anchor = document, like.anchor or ""
            if like.is_alias and self._anchors.get(anchor, at + 1) > at:
                continue
            if draft.children:
                draft = draft._replace(children=self._resolvable(draft.children, document, at))
                if not draft.children:
                    continue
            if like.anchor and not like.is_alias:
                if anchor in self._anchors:
                    draft = draft._replace(like=replace(like, properties=""))
                self._anchors.setdefault(anchor, at)
            kept.append(draft)
        return kept

    def _lines(self, drafts: Sequence[Draft], column: int, blocks: bool) -> Iterator[Piece]:
        """Yield the entries' pieces, each entry's after one that starts its line."""
        for draft in drafts:
            like = draft.like
            assert isinstance(like, Node)
            yield "\n" + " " * column
            yield self._head(draft, "-", "\n" + " " * column)
            if draft.children and draft.key is None and not (like.is_flow or like.properties):
                yield " "
                yield from islice(self._lines(draft.children, column + 2, blocks), 1, None)
            elif draft.children and not like.is_flow:
                yield from self._lines(draft.children, column + self._step, blocks)
            elif blocks and draft.text and (header := _BLOCK.match(draft.raw)):
                yield " "
                yield draft.value(partial(self._block, header[0], column))
            elif draft.raw or draft.children is not None:
                yield " "
                yield from self._flow_value(draft, False)

    def _in_flow(self, drafts: Sequence[Draft]) -> Iterator[Piece]:
        for number, draft in enumerate(drafts):
            head = self._head(draft, "", " ").lstrip()
            yield ", " * bool(number) + head + " " * bool(head)
            yield from self._flow_value(draft, True)

    def _flow_value(self, draft: Draft, flow: bool) -> Iterator[Piece]:
        if draft.children is not None:
            brackets = "[]" if draft.like.is_list else "{}"
            yield from (brackets[0], *self._in_flow(draft.children), brackets[1])
        elif draft.text:
            yield draft.value(partial(self._inline, like=draft.raw, flow=flow))
        elif "\n" in draft.raw or (flow and re.search(r"[,\[\]{}]|^:", draft.raw)):
            yield yaml_scalars.double_quoted(" ".join(draft.raw.lstrip("|>-+").split()))
        else:
            yield draft.raw or "null"

    def _head(self, draft: Draft, dash: str, gap: str) -> str:
        """Return the key with its colon, or else `dash`, and then any anchor and tag."""
        like, head = draft.like, dash
        assert isinstance(like, Node)
        if draft.key is not None:
            raw = draft.source.text[like.start : like.key_end]
            # `404` and `true` stay as they are, since quotes would make other keys of them.
            same = draft.key == like.key and re.fullmatch(r"[\w.-]+|<<", raw)
            key = raw if same else self._inline(draft.key, raw, True)
            head = f"{key}:" if len(key) < _MAX_KEY else f"? {key}{gap}:"
        return f"{head} {like.properties}".rstrip()

    def _block(self, style: str, column: int, text: str) -> str:
        if text.endswith("\n\n") or not self._can_encode(text):
            return self._inline(text, '"', False)
        header = style if text.endswith("\n") else f"{style}-"
        return yaml_scalars.block(text, header, column + self._step, column, 70)

    def _inline(self, text: str, like: str, flow: bool) -> str:
        written = yaml_scalars.inline(text, like if self._can_encode(text) else '"', flow=flow)
        return self.with_escapes(written, yaml_scalars.escape)

    def _can_encode(self, text: str) -> bool:
        return self.with_escapes(text, yaml_scalars.escape) == text

    def _line_end(self, place: int) -> int:
        return rest.end() if (rest := _LINE_REST.match(self.text, place)) else place

    def _ends_block(self, at: int, column: int) -> bool:
        """Whether a block scalar could end here. It would take in a comment that is indented."""
        following = _NEXT_INDENT.match(self.text, at)
        return following is not None and len(following[1] or "") <= column

    @cached_property
    def _step(self) -> int:
        """The file's indentation for each level."""
        for node in (node for root in self.roots for node in root.children or ()):
            if isinstance(node, Node) and node.children and not (node.is_flow or node.is_list):
                return max(node.inner_column - node.column, 1)
        return 2


def _span(event: yaml.Event) -> tuple[int, int]:
    assert event.start_mark and event.end_mark
    return event.start_mark.index, event.end_mark.index


def _end_column(event: yaml.Event) -> int:
    assert event.end_mark
    return event.end_mark.column


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


mark_up = partial(resources.mark_up, YamlFile)
merge = partial(resources.merge, YamlFile)
read_side = partial(resources.read_side, YamlFile)
declared_language = partial(resources.declared_language, YamlFile)
recognizes = partial(detection.recognizes, YamlFile)
