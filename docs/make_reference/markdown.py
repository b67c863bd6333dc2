"""The pieces of Markdown that both pages use."""

import re
from collections.abc import Iterator, Sequence

NOTICE = "`make reference` writes this page from the code, so do not edit it by hand."


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = []
    for row in [header, *rows]:
        cells = [cell.replace("|", r"\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def link(heading: str, text: str = "") -> str:
    """A link to a heading of the same page."""
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[`{text or heading}`](#{anchor})"


def page(paragraphs: Iterator[str]) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"
