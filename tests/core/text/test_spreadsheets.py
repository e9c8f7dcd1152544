import pytest

from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.spreadsheets import write_table


@pytest.mark.parametrize(
    ("name", "delimiter"),
    [("a.csv", ","), ("a.TSV", "\t"), ("a.tsv.gz", "\t"), ("corpus.tsv.csv", ",")],
)
def test_the_last_suffix_of_the_content_picks_the_delimiter(name, delimiter, tmp_path):
    write_table(tmp_path / name, ["line", "text"], [(1, "=2")])
    assert list(read_lines(tmp_path / name)) == [f'"line"{delimiter}"text"', f'1{delimiter}"\'=2"']
