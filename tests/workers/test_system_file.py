"""`system.json`: its checksum, its recipe, and the files that it may name."""

import json
import os

import pytest

from mtfarm import InputError
from mtfarm.core.systems.saved.folder import load_system, read_recipe
from mtfarm.core.systems.saved.system_file import write_system_file
from mtfarm.db.store import Store

TREE = {"format": 1, "engine": "neural", "weights": {"lm0": 0.1 + 0.2, "tm0": 1e-7}}
RECIPE = {"settings": {"order": 3}, "files": ["größe.de"], "scores": {"bleu": 31.5}}


def test_no_flipped_bit_reads_cleanly(tmp_path):
    write_system_file(tmp_path, TREE, RECIPE)
    assert read_recipe(tmp_path) == RECIPE
    content = (file := tmp_path / "system.json").read_bytes()
    for bit in range(8 * len(content)):
        flipped = bytearray(content)
        flipped[bit // 8] ^= 1 << bit % 8
        with file.open("r+b") as stream:
            stream.write(flipped)
        with pytest.raises(InputError, match=r"system\.json (is damaged|has changed)"):
            read_recipe(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 1}, "has changed"),
        ({"format": 1, "sha256": None}, "keys of format 1"),
        ({"sha256": None}, "keys of format 2"),
        ({"format": True}, "its format is True"),
        ({"format": 3}, "newer mtfarm"),
        ({"format": 3, "sha256": None}, "newer mtfarm"),
    ],
)
def test_no_other_format_turns_the_checksum_off(tmp_path, change, message):
    write_system_file(tmp_path, TREE, None)
    about = json.loads((file := tmp_path / "system.json").read_bytes())
    file.write_text(json.dumps(about | change))
    with pytest.raises(InputError, match=message):
        read_recipe(tmp_path)


def test_format_1_has_no_recipe(tmp_path):
    (tmp_path / "system.json").write_text(json.dumps({"format": 1, "system": TREE}))
    assert read_recipe(tmp_path) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"files": {"$folder": "..", "files": {"secret": ""}}}, "outside"),
        ({"files": {"$folder": "part1", "files": {"link": ""}}}, "outside"),
        ({"files": [{"path": "../secret", "sha256": "", "size": 6}]}, "outside"),
        ({"files": {"$folder": "part1", "files": {"pipe": ""}}}, "is missing"),
        ({"files": {"$folder": "part1", "files": {"config.json": "0"}}}, "has changed"),
        ({"engine": "tool"}, "runs a tool"),
        ({"format": 99}, "newer mtfarm"),
    ],
)
def test_it_reaches_nothing_outside_its_folder(tmp_path, change, message):
    (part := tmp_path / "saved/part1").mkdir(parents=True)
    (tmp_path / "secret").write_text("secret")
    (part / "link").symlink_to(tmp_path / "secret")
    (part / "config.json").write_text("{}")
    os.mkfifo(part / "pipe")
    write_system_file(part.parent, TREE | change, None)
    with pytest.raises(InputError, match=message):
        load_system(Store(str(store := tmp_path / "store"), tmp_path / "cache", 1), part.parent)
    assert b"secret" not in [file.read_bytes() for file in store.rglob("*") if file.is_file()]
