"""A table of text, for the terminal, a spreadsheet or LaTeX."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import rich.box
import rich.console
import rich.table
from rich.text import Text

NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
SIGN_OF_NUMBER = re.compile(r"(?<![\w.])-(?=\d)")
MINUS = "\N{MINUS SIGN}"
LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # After a line break, they would be its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"±": r"$\pm$", MINUS: "$-$"}
)
COLUMN_CHARACTERS = 62  # So many fill one column of a paper that has two.


class Cell(NamedTuple):
    """A table's cell, as a page or a paper shows it."""

    text: str
    remark: str = ""
    """What stood in brackets after a score, such as its interval. It goes on a second line."""
    bold: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    """Of its files."""
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    shaded: bool = False
    """Whether it is a heat map of percentages."""
    text_columns: int = 1
    """So many columns at the left hold words. The others hold scores."""
    best: frozenset[tuple[int, int]] = frozenset()
    """The rows and columns of the cells that are set in bold."""

    def with_best(self, lowest: Collection[str] = (), skipped: Collection[str] = ()) -> Table:
        """Mark each column's best score, among rows that differ only in their name.

        `lowest` names the columns in which less is better, and `skipped` those without scores.
        """
        rivals = defaultdict(list)
        for at, row in enumerate(self.rows):
            for column in range(self.text_columns, len(self.header)):
                heading, number = self.header[column], NUMBER.match(row[column])
                if number and heading not in skipped:
                    merit = -float(number[0]) if heading in lowest else float(number[0])
                    rivals[column, *row[1 : self.text_columns]].append((merit, (at, column)))
        best = set()
        for own in rivals.values():
            top, _ = max(own)
            if len(own) > 1:
                best |= {place for merit, place in own if merit == top}
        return replace(self, best=frozenset(best))

    def cells(self) -> list[list[Cell]]:
        return [
            [self._cell(row, column) for column in range(len(self.header))]
            for row in range(len(self.rows))
        ]

    def csv(self) -> str:
        file = io.StringIO()
        rows = ([_inert(cell) for cell in row] for row in [self.header, *self.rows])
        csv.writer(file, lineterminator="\n").writerows(rows)
        return file.getvalue()

    def latex(self) -> str:
        """It needs the packages booktabs and graphicx, and shrinks to fit the page."""
        cells = self.cells()
        widths = [
            max([len(heading), *(len(part) for row in cells for part in row[column][:2])])
            for column, heading in enumerate(self.header)
        ]
        is_wide = sum(width + 2 for width in widths) > COLUMN_CHARACTERS
        environment = "table*" if is_wide else "table"
        alignment = "".join(
            r"p{0.7\linewidth}" if width > COLUMN_CHARACTERS else "l"
            for width in widths[: self.text_columns]
        )
        alignment += "r" * (len(self.header) - self.text_columns)
        caption = f"{self.title}. {self.note}".strip()
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            rf"\begin{{{environment}}}",
            r"\centering\small",
            rf"\caption{{{caption.translate(LATEX)}}}",
            rf"\label{{tab:{self.name}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            *_latex_row(list(map(Cell, self.header))),
            r"\midrule",
            *(line for row in cells for line in _latex_row(row)),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
        ]
        return "\n".join(lines) + "\n"

    def print(self) -> None:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False)
        for at, name in enumerate(self.header):
            is_text = at < self.text_columns
            table.add_column(Text(name), justify="left" if is_text else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*map(Text, row))
        console = rich.console.Console()
        if not console.is_terminal:
            console.width = 200
        console.print(Text(f"\n{self.title}", "bold"), table, Text(self.note, "dim"), sep="\n")

    def _cell(self, row: int, column: int) -> Cell:
        text = self.rows[row][column]
        if column < self.text_columns:
            return Cell(text)
        score, _, remark = SIGN_OF_NUMBER.sub(MINUS, text).partition(" (")
        return Cell(score, remark.removesuffix(")"), (row, column) in self.best)


def _latex_row(cells: list[Cell]) -> list[str]:
    """One line and, if any cell has a remark, a second one in small print."""
    texts, remarks = [], []
    for cell in cells:
        text, remark = cell.text.translate(LATEX), cell.remark.translate(LATEX)
        texts.append(rf"\textbf{{{text}}}" if cell.bold else text)
        remarks.append(rf"{{\scriptsize {remark}}}" if remark else "")
    lines = [texts, remarks] if any(remarks) else [texts]
    return [" & ".join(line) + r" \\" for line in lines]


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell
