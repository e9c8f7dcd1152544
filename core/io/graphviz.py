"""Graphviz's files, and users' text in its language."""

from pathlib import Path


def is_graphviz(path: Path) -> bool:
    return bool({".dot", ".gv"} & {suffix.lower() for suffix in path.suffixes[-2:]})


def quoted(text: str) -> str:
    """What shows as this text between double quotes."""
    return text.replace("\0", "␀").replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
