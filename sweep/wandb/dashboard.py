"""Saves a dashboard to your W&B project: `python sweep/wandb/dashboard.py ENTITY [PROJECT]`."""

import argparse

import wandb_workspaces.reports.v2 as panels
from wandb_workspaces.workspaces import RunsetSettings, Section, Workspace

SCORES = ("rank1/walk", "rank1/cycle", "map/cycle", "eer/cycle")
CURVES = ("train/loss", "validation/rank1/cycle")


def tables(*names: str) -> list[panels.WeavePanelSummaryTable]:
    return [panels.WeavePanelSummaryTable(table_name=name) for name in names]


def pictures(*names: str) -> list[panels.MediaBrowser]:
    return [panels.MediaBrowser(media_keys=[name]) for name in names]


# They follow report.html. A sweep's tables are complete in the job that finished last.
PANELS = {
    "The sweep's answer": [
        *tables("sweep/by_condition", "sweep/measured", "sweep/comparison"),
        *pictures("sweep/chart"),
    ],
    "Each run's answer": [
        *tables("tables/by_condition", "tables/measured"),
        *pictures("figures/by_condition"),
    ],
    "Scores": [
        *(panels.BarPlot(title=name, metrics=[name]) for name in SCORES),
        panels.ScatterPlot(
            title="Rank-1 against pixel size",
            x=panels.Config("size"),
            y=panels.SummaryMetric("rank1/cycle"),
        ),
        *tables("tables/summary", "tables/drops_walk", "tables/probe_views_1", "views/nm"),
        *pictures("figures/cmc", "figures/roc", "figures/open_set", "figures/gallery_size"),
    ],
    "Learning": [panels.LinePlot(title=name, x="epoch", y=[name]) for name in CURVES],
    "Templates": pictures("templates"),
}
SECTIONS = [Section(name=name, is_open=True, panels=own) for name, own in PANELS.items()]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entity")
    parser.add_argument("project", nargs="?", default="gsi-lightning")
    grouping = RunsetSettings(groupby=[panels.Config("model"), panels.Config("size")])
    Workspace(
        **vars(parser.parse_args()), name="Gait", sections=SECTIONS, runset_settings=grouping
    ).save()
