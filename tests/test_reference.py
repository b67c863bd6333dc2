"""The reference pages, which are made from the code and must keep up with it."""

import pytest

from docs.make_reference import pages
from docs.make_reference.docstrings import UndocumentedError
from docs.make_reference.settings import model_settings
from gsi_lightning.data.sampling import Sampling


def test_the_stored_pages_are_those_that_the_code_gives():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, f"out of date in docs/reference/: {', '.join(stale)}; run `make reference`"


def test_a_setting_without_a_meaning_is_refused():
    class Unexplained(Sampling):
        shuffle: bool = True

    with pytest.raises(UndocumentedError, match=r"Unexplained\.shuffle"):
        model_settings(Unexplained)
