"""Which tables and charts a set of runs gives. The page, the terminal and W&B all show these."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gsi_lightning.reporting import comparison, curve_charts, published, score_charts, tables, views
from gsi_lightning.reporting.answer import Answer, answer, answer_table
from gsi_lightning.reporting.chart import Chart
from gsi_lightning.reporting.comparison import RunGroup
from gsi_lightning.reporting.measured import measured_table
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.reporting.table import Table


class Report:
    """Each part is made when it is first asked for.

    Args:
        runs: Each run's folder and record. Those without a result are listed as failures.
        names: The user's own names for the rows.
        reference: The name of the row that the others are compared with.
    """

    def __init__(
        self,
        runs: Mapping[Path, RunRecord],
        names: Sequence[str] = (),
        reference: str | None = None,
    ) -> None:
        self.runs = runs
        self.groups = comparison.group(runs)
        if names:
            self.groups = comparison.renamed(self.groups, names)
        self.reference = comparison.reference_among(self.groups, reference) if self.groups else None
        self.datasets = comparison.datasets(self.groups)
        self.failures = list(tables.failures(runs))

    @cached_property
    def sections(self) -> dict[str, list[Table]]:
        """All tables but the failures, by their place on the page."""
        groups = self.groups
        if self.reference is None:
            return {}
        units = comparison.units(groups)
        names = dict.fromkeys(group.first.config.get("data.name", "") for group in groups)
        return {
            "answer": [answer_table(groups, self._answer)],
            "measured": [measured_table(groups)],
            "comparison": list(tables.comparison(groups, self.reference)),
            "scores": [tables.summary(groups), *tables.branches(groups)],
            "others": list(self._other_datasets()),
            "conditions": [table for unit in units for table in tables.covariates(groups, unit)],
            "views": list(views.probe_view_tables(groups)),
            "matrices": [table for unit in units for table in views.view_matrices(groups, unit)],
            "in_use": [*tables.open_set(groups), *tables.by_gallery_size(groups)],
            "published": [table for name in names for table in published.TABLES.get(name, [])],
            "subjects": [tables.by_subject(groups)],
            "provenance": [tables.provenance(groups)],
        }

    @property
    def tables(self) -> list[Table]:
        return [table for own in self.sections.values() for table in own] + self.failures

    @property
    def leading_tables(self) -> list[Table]:
        """Those that a terminal shows."""
        leading = ("answer", "measured", "comparison", "scores", "others")
        return [table for name in leading for table in self.sections.get(name, [])] + self.failures

    @cached_property
    def answer_chart(self) -> Chart:
        return score_charts.answer_chart(self.groups, self._answer)

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Those for which the runs have the numbers, by name."""
        groups = self.groups
        if self.reference is None:
            return {}
        drawn = [
            self.answer_chart,
            score_charts.difference_chart(groups, self.reference),
            score_charts.size_chart(groups),
            *(curve_charts.curve_chart(groups, kind) for kind in curve_charts.KINDS),
            curve_charts.learning_chart(groups),
        ]
        return {chart.name: chart for chart in drawn if chart}

    @cached_property
    def _answer(self) -> Answer:
        return answer(self.groups)

    def _other_datasets(self) -> Iterator[Table]:
        """For runs that trained on several datasets, the scores on each but the first."""
        names = dict.fromkeys(name for run in self.runs.values() for name in run.others)
        for number, name in enumerate(names, 2):
            groups = []
            for group in self.groups:
                # A run that only scored a checkpoint again has no scores on the further datasets.
                runs = [run.others[name] for run in group.runs if name in run.others]
                if runs:
                    groups.append(RunGroup(group.name, runs))
            shown = answer_table(groups, answer(groups)), tables.summary(groups)
            for table in (*shown, *tables.open_set(groups)):
                yield replace(table, name=f"{table.name}_dataset_{number}")
