from contextlib import ExitStack

import pytest

from tests.live.scratch import PROJECT, Scratch


@pytest.fixture
def live(request, environment, tmp_path):
    if not PROJECT:
        request.getfixturevalue("cloud")
    with ExitStack() as cleanup:
        yield Scratch(cleanup, tmp_path)


@pytest.fixture
def d(live):
    """The name of an empty dataset."""
    return live.dataset("main")
