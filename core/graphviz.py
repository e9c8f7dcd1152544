"""Users' text in Graphviz's language."""


def quoted(text: str) -> str:
    """What shows as this text between double quotes."""
    return text.replace("\0", "␀").replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
