"""Makes the pages in docs/reference/ from the code and the config files. Run `make reference`.

A setting's meaning is the docstring below its field, or its entry under `Args:` in the docstring
of its class. A setting or public name without a meaning is an error that names it.
"""

from pathlib import Path

from docs.make_reference.api import api_paragraphs
from docs.make_reference.markdown import page
from docs.make_reference.settings import settings_paragraphs

FOLDER = Path(__file__).parents[1] / "reference"


def pages() -> dict[Path, str]:
    """Each page of the reference, with the text that it should have."""
    return {
        FOLDER / "api.md": page(api_paragraphs()),
        FOLDER / "settings.md": page(settings_paragraphs()),
    }
