"""A table of text, for the terminal, a spreadsheet or LaTeX."""

import csv
import io
import re
from dataclasses import dataclass

import rich.box
import rich.console
import rich.table
from rich.text import Text

NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # After a line break, they would be its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "\n": " "}
)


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

    def csv(self) -> str:
        file = io.StringIO()
        rows = ([_inert(cell) for cell in row] for row in [self.header, *self.rows])
        csv.writer(file, lineterminator="\n").writerows(rows)
        return file.getvalue()

    def latex(self) -> str:
        header, *rows = (
            " & ".join(cell.translate(LATEX) for cell in row) + r" \\"
            for row in [self.header, *self.rows]
        )
        lines = [
            r"\begin{table}",
            rf"\caption{{{f'{self.title}. {self.note}'.strip().translate(LATEX)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def print(self) -> None:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False)
        for at, name in enumerate(self.header):
            table.add_column(Text(name), justify="right" if at else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*map(Text, row))
        console = rich.console.Console()
        if not console.is_terminal:
            console.width = 200
        console.print(Text(f"\n{self.title}", "bold"), table, Text(self.note, "dim"), sep="\n")


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell
