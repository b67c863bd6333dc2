"""The paper's own figures, in per cent, to show beside a user's."""

from gsi_lightning.reporting.table import Table
from gsi_lightning.reporting.views import ViewCells, matrix_table

CAVEAT = "Published values, not measured here. They are probably per cycle."
VIEWS = ["0", "36", "72", "90", "108", "144", "180"]
COINCIDING = (
    "Nine of the 42 cross-view cells are the same to the last digit in the paper's two matrices, "
    "which is unlikely to be chance. The means are ours."
)


MATRICES = {
    "GSI-Joints": (
        "75.26 11.81 8.55 9.43 12.14 9.93 31.77 | 18.53 72.96 23.44 10.26 16.63 18.33 4.85 |"
        "10.33 18.65 74.21 54.66 49.77 9.70 5.10 | 10.89 8.14 57.78 77.20 50.42 8.61 9.16 |"
        "11.57 12.67 45.70 51.83 74.48 25.81 10.78 | 9.61 26.92 8.45 7.20 28.47 74.13 13.08 |"
        "33.26 8.29 6.47 9.47 11.47 18.80 74.96"
    ),
    "GEI": (
        "98.28 6.10 0.47 0.16 1.10 3.60 31.77 | 10.49 96.40 19.72 9.23 10.64 28.33 4.85 |"
        "2.50 15.65 96.09 84.66 49.77 9.70 1.10 | 1.25 8.14 77.78 97.18 70.42 8.61 1.56 |"
        "1.72 7.67 50.70 71.83 95.62 15.81 0.78 | 5.48 26.92 8.45 7.20 18.47 96.40 9.08 |"
        "34.12 3.29 0.47 0.47 0.47 10.80 98.28"
    ),
}
"""The paper's Tables 2 and 3, with a row for each gallery view."""


def printed_cells(name: str) -> ViewCells:
    rows = [row.split() for row in MATRICES[name].split("|")]
    return {
        (gallery, probe): float(cell) / 100
        for gallery, row in zip(VIEWS, rows, strict=True)
        for probe, cell in zip(VIEWS, row, strict=True)
    }


def _views(name: str) -> Table:
    title = f"Published: {name} on CASIA-B, NM, Rank-1 by view"
    note = f"{CAVEAT} {COINCIDING}"
    return matrix_table(
        f"published_{name.lower()}", title, printed_cells(name), note=note, digits=2
    )


TABLES = {
    "gridds": [
        Table(
            "published_sizes",
            "Published: classification accuracy on GRIDDS",
            ["Representation", "Pixels", "Accuracy"],
            [
                ["GSI-Joints", "6", "91.95"],
                ["GSI-Joints", "8", "95.76"],
                ["GSI-Joints", "12", "93.64"],
                ["GSI-Lines", "4", "90.68"],
                ["GSI-Lines", "8", "91.53"],
                ["GSI-Lines", "10", "90.25"],
            ],
            f"{CAVEAT} The paper chose its pixel size on the test trials.",
        )
    ],
    "casia_b": [
        Table(
            "published_covariates",
            "Published: same-view Rank-1 on CASIA-B",
            ["Representation", "NM", "BG", "CL"],
            [
                ["GSI-Joints", "74.8", "68.9", "54.1"],
                ["GSI-Lines", "73.0", "67.2", "52.8"],
                ["GEI", "96.9", "85.4", "71.2"],
            ],
            CAVEAT,
        ),
        *map(_views, MATRICES),
    ],
}
