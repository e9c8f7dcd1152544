import pytest
from board import Board

from mtfarm.db import garbage, names
from mtfarm.db.moving import Move


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    home = Board(f"sqlite:///{tmp_path}/home/mtfarm.db", tmp_path / "home")
    yield home
    home.database.close()


def move(home, farm, project="shared"):
    return Move((home.database, home.store), (farm.database, farm.store), project).run()


def test_the_farm_keeps_its_own_result_and_gets_nothing_built_on_ours(home, board):
    for each in (home, board):
        each.add(same="", model="same", scores="model")
        each.make("same", "same")
    home.make("model", "ours")
    home.make("scores", name="scores")
    theirs = board.make("model", "theirs")
    moved = move(home, board)
    assert (moved.jobs, moved.names, board.statuses("scores")) == (0, [], "stale")
    assert ["another result for toy model" in note for note in moved.notes] == [True, False]
    assert board.store.read(theirs) == b"theirs"


def test_an_outdated_result_overwrites_no_file_of_the_farm(home, board):
    home.add(data="", model="data", options="model")
    home.make("data", "first")
    home.make("options", weights=home.make("model", "ours"))
    home.lose("data")
    home.make("data", "second")
    board.add(data="", model="data")
    board.make("data", "second")
    theirs = board.make("model", "theirs")
    assert move(home, board).notes == []
    assert board.store.read(theirs) == b"theirs"


def test_a_checkpoint_outlasts_gc_and_a_second_move_brings_what_came_since(home, board):
    def collect(grace):
        garbage.remove(board.database, board.store, board.survey(grace))

    home.add(plan="")
    home.ask("plan", name="model")
    home.take("plan").follow(home.specs(fit=""), "fit")
    for number in (1, 2):
        attempt = home.take("fit")
        attempt.save_checkpoint([home.file(f"checkpoints/fit/{number}.1/state", str(number))])
        attempt.release()
        move(home, board)
        collect(100)
        assert board.store.read(board.row("fit").checkpoint[0]) == str(number).encode()
    weights = home.finish("fit", "weights")
    move(home, board)
    collect(0)
    assert (board.statuses("plan"), board.store.read(weights)) == ("done", b"weights")


def test_names_become_the_movers_and_a_network_whose_name_is_taken_is_still_kept(home, board):
    home.add({"rerun": "retrains"}, ours="", labs="")
    weights = home.make("ours", "weights", name="best")
    home.make("labs", name="best", project="lab")
    board.add(hers="", his="")
    board.make("hers", name="best", project="ana")
    board.make("his", name="best", project="ben")
    assert "already has the name 'best'" in move(home, board, "ben").notes[0]
    garbage.remove(board.database, board.store, board.survey())
    assert board.store.read(weights) == b"weights"
    assert names.newest(board.database, "best", "ben").job_id == "his"
    move(home, board, "cy")
    assert {row["name"]: row["id"] for row in names.listing(board.database)} == {
        **{"ana/best": "hers", "ben/best": "his", "cy/best": "ours", "lab/best": "labs"}
    }
