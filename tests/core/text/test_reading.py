import bz2
import gzip
import io
import lzma
import unicodedata

import pytest
import zstandard

from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import (
    MAX_LINE_CHARS,
    check_lines,
    decode_lines,
    read_lines,
    write_lines,
)

LINES = ["Größe", "", "a\u2028b\x85c\fd\re", " <s> ||| \0 ▁ ", "日本語"]
TEXT = "\n".join(LINES) + "\n"
COMPRESS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
COMPRESS[".zst"] = zstandard.compress


def decode(data, encoding=None):
    return list(decode_lines(io.BytesIO(data), "input", encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", [TEXT, TEXT[:-1], TEXT.replace("\n", "\r\n"), unicodedata.normalize("NFD", TEXT)]
)
def test_every_way_of_saving_gives_the_same_lines(text, encoding):
    assert decode(text.encode(encoding)) == LINES


def test_empty_files_and_lines():
    assert [decode(data) for data in (b"", b"\xef\xbb\xbf", b"\n", b"a")] == [[], [], [""], ["a"]]


def test_joined_files_lose_their_marks():
    assert decode("a\n".encode("utf-8-sig") * 2) == ["a", "a"]


@pytest.mark.parametrize("suffix", COMPRESS)
def test_archives(tmp_path, suffix):
    path = tmp_path / f"text{suffix}"
    data = COMPRESS[suffix](TEXT.encode())
    path.write_bytes(data * 2)
    assert list(read_lines(path)) == LINES * 2
    for damaged in data[:-5], TEXT.encode():
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="truncated, damaged"):
            list(read_lines(path))


@pytest.mark.parametrize("good", [0, 2, 50_000])
def test_a_bad_byte_is_reported_with_its_line(good):
    with pytest.raises(InputError, match=rf"input, line {good + 1:,}: byte 0xF6 .* encoding="):
        decode("süß\n".encode() * good + "schön\nx\n".encode("cp1252"))


@pytest.mark.parametrize("encoding", ["windows-1252", "latin-1", "cp850", "UTF_8", "utf-16-le"])
def test_named_encodings(encoding):
    assert decode("schön\n".encode(encoding), encoding) == ["schön"]


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_unknown_encodings(encoding):
    with pytest.raises(InputError, match="is not known"):
        decode(b"", encoding)


@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be", "utf-32"])
@pytest.mark.parametrize("text", ["Hello\n", "Hi\n", "Größe\n", "Привет мир\n"])
def test_utf16_needs_a_mark(text, encoding):
    with pytest.raises(InputError, match="UTF-16 without a byte-order mark"):
        decode(text.encode(encoding))


def test_a_file_with_only_carriage_returns_is_not_one_line():
    with pytest.raises(InputError, match="CR alone"):
        decode(b"one\rtwo\rthree\r")


def test_an_endless_line_is_refused_at_once():
    assert decode(b"a" * MAX_LINE_CHARS + b"\r\n") == ["a" * MAX_LINE_CHARS]
    stream = io.BytesIO(b"ok\n" + b"a" * 5_000_000)
    with pytest.raises(InputError, match="line 2 is longer than the limit of 100,000"):
        list(decode_lines(stream, "input"))
    assert stream.tell() < 3 * MAX_LINE_CHARS


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        list(read_lines(tmp_path / "missing"))
    with pytest.raises(InputError, match="is a folder"):
        list(read_lines(tmp_path))
    with pytest.raises(InputError, match="cannot be written"):
        write_lines(tmp_path, LINES)


def test_lists():
    assert list(check_lines(["a\n", "b\r\n", "e\u0301", "", "c\rd"])) == ["a", "b", "é", "", "c\rd"]
    for item in "a\nb", "a\n\n", None, b"a", "\udc80", "a" * (MAX_LINE_CHARS + 1):
        with pytest.raises(InputError, match="Item 2"):
            list(check_lines(["fine", item]))


@pytest.mark.parametrize("suffix", ["", *COMPRESS])
def test_written_lines_read_back(tmp_path, suffix):
    path = tmp_path / "new" / f"text{suffix}"
    write_lines(path, iter(LINES))
    assert list(read_lines(path)) == LINES
    assert (path.read_bytes() == TEXT.encode()) == (not suffix)
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_failed_write_loses_nothing(tmp_path):
    path = tmp_path / "text"
    path.write_text("old\n")
    with pytest.raises(ZeroDivisionError):
        write_lines(path, (str(1 / n) for n in range(2000, -1, -1)))
    assert path.read_text() == "old\n"
    assert list(tmp_path.iterdir()) == [path]
