import pytest
from board import Board


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/mtfarm.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def board(url, tmp_path):
    board = Board(url, tmp_path)
    yield board
    board.database.close()
