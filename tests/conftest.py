import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora."""
    folder = os.environ.get("MTFARM_TEST_DATA")
    if not folder:
        pytest.skip("MTFARM_TEST_DATA does not name the folder of test corpora")
    return Path(folder).resolve()
