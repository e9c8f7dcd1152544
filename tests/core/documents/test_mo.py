"""Compiled catalogues give what the PO files give from which `msgfmt` made them."""

import shutil
import struct
import subprocess

import pytest

from mtfarm.core.documents.gettext import mo
from mtfarm.core.documents.pairs.reading import read_units
from mtfarm.core.errors import InputError

PO = r"""
msgid ""
msgstr "Language: pl\nContent-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=n==1 ? 0 : "
"n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;\n"

msgctxt "menu"
msgid "Open \"C:\\\"\n\033[1m"
msgstr "Otwórz C:\\\n\033[1m"

#, c-format
msgid "%<PRIu64> file"
msgid_plural "%<PRIu64> files"
msgstr[0] "%<PRIu64> plik"
msgstr[1] "%<PRIu64> pliki"
msgstr[2] "%<PRIu64> plików"

#, c-format
msgid "Page %d"
msgstr "Strona %Id"
"""


def compiled(text, *options):
    if not shutil.which("msgfmt"):
        pytest.skip("needs GNU gettext")
    command = ["msgfmt", *options, "-o", "-", "-"]
    return subprocess.run(command, input=text, capture_output=True, check=True).stdout


@pytest.mark.parametrize("memory", [False, True])
@pytest.mark.parametrize(("order", "charset"), [("little", "UTF-8"), ("big", "ISO-8859-2")])
def test_the_units_are_those_of_the_po_file(tmp_path, order, charset, memory):
    (tmp_path / "a.po").write_bytes(text := PO.replace("UTF-8", charset).encode(charset))
    (tmp_path / "a.mo").write_bytes(data := compiled(text, f"--endianness={order}"))
    expected, found = (
        sorted(read_units(tmp_path / name, ("en", "pl"), None, memory=memory))
        for name in ("a.po", "a.mo")
    )
    assert found == expected and ("", "%<PRIu64> files", "%<PRIu64> plików") in found
    assert mo.declared_language(mo.unpack("a.mo", data)) == "pl"


def test_a_damaged_file_is_refused():
    data = compiled(PO.encode())
    for size in range(len(data)):
        with pytest.raises(InputError, match=r"a\.mo is (damaged|not a compiled)"):
            mo.unpack("a.mo", data[:size])
    with pytest.raises(InputError, match="cannot be read as UTF-8"):
        mo.unpack("a.mo", data.replace("ó".encode(), b"\xf3 "))


def test_one_long_string_may_not_serve_every_message():
    size = 10_000
    start = struct.pack("<7I", 0x950412DE, 0, size, 28, 28, 0, 0)
    data = start + struct.pack("<2I", size, 28 + 8 * size) * size + b"a" * size + b"\0"
    with pytest.raises(InputError, match="far longer than the file"):
        mo.unpack("a.mo", data)
