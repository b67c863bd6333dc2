"""Saves a dashboard to your W&B project: `python sweep/wandb/dashboard.py ENTITY [PROJECT]`."""

import argparse

import wandb_workspaces.reports.v2 as panels
from wandb_workspaces.workspaces import RunsetSettings, Section, Workspace

SCORES = ("rank1/walk", "rank1/cycle", "map/cycle", "eer/cycle")
CURVES = ("train/loss", "validation/rank1/cycle")
SECTIONS = [
    Section(
        name="Scores",
        is_open=True,
        panels=[
            *(panels.BarPlot(title=name, metrics=[name]) for name in SCORES),
            panels.ScatterPlot(
                title="Rank-1 against pixel size",
                x=panels.Config("size"),
                y=panels.SummaryMetric("rank1/cycle"),
            ),
        ],
    ),
    Section(
        name="Learning",
        is_open=True,
        panels=[panels.LinePlot(title=name, x="epoch", y=[name]) for name in CURVES],
    ),
    Section(
        name="Templates and tables",
        is_open=True,
        panels=[
            panels.MediaBrowser(media_keys=["templates"]),
            *(panels.WeavePanelSummaryTable(table_name=n) for n in ("sweep/summary", "views/nm")),
        ],
    ),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entity")
    parser.add_argument("project", nargs="?", default="gsi-lightning")
    grouping = RunsetSettings(groupby=[panels.Config("representation"), panels.Config("size")])
    Workspace(
        **vars(parser.parse_args()), name="Gait", sections=SECTIONS, runset_settings=grouping
    ).save()
