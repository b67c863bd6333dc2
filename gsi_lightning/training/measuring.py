"""What `gsi export what=cycles` does: measure the gait cycles of a dataset."""

import logging
from pathlib import Path

from gsi_lightning.data import quality
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.preparing import prepare
from gsi_lightning.errors import InputError
from gsi_lightning.plugins import import_plugins
from gsi_lightning.recognition.model import load_model
from gsi_lightning.registry import describe
from gsi_lightning.reporting.cycle_measures import CycleMeasurer
from gsi_lightning.reporting.cycle_table import check_is_ours, write_cycle_table
from gsi_lightning.sources.recording import Modality
from gsi_lightning.sources.source import Clip, Request, Source
from gsi_lightning.sources.video import choosing
from gsi_lightning.sources.video.choosing import PoseModel
from gsi_lightning.sources.video.landmarker import DEFAULT_POSE_MODEL
from gsi_lightning.training import datasets
from gsi_lightning.training.config import ExportConfig

log = logging.getLogger(__name__)

PREFERRED: tuple[Modality, ...] = ("skeleton", "silhouette")


def export_cycles(config: ExportConfig, out: Path) -> None:
    check_is_ours(out)  # Videos may take hours to read, so a wrong name is refused first.
    dataset, pose_model = _dataset(config)
    needs, clips = _clips(dataset, config.cache, pose_model)
    store = prepare(dataset, clips, CycleMeasurer(needs=needs), config.cache, config.processes)
    log.info("%s\n%s", dataset.title, quality.describe(store, 5))
    quality.check(store)
    write_cycle_table(store, out)


def _dataset(config: ExportConfig) -> tuple[Dataset, PoseModel]:
    """A checkpoint serves only to say which dataset is meant, and what reads its videos."""
    if config.checkpoint:
        metadata = load_model(config.checkpoint, plugins=config.plugins).metadata
        dataset = datasets.open_for_model(metadata, config).dataset
        return dataset, config.pose_model_for(metadata.model)
    if "_target_" not in config.data:
        raise InputError("what=cycles needs a dataset; give one, as in data=folder data.root=PATH")
    import_plugins(config.plugins)
    dataset = Dataset.from_config(describe(Source, "data", config.data))
    return dataset, choosing.chosen(config.pose_estimator, config.pose_model, DEFAULT_POSE_MODEL)


def _clips(
    dataset: Dataset, cache: Path, pose_model: PoseModel
) -> tuple[frozenset[Modality], list[Clip]]:
    """Its skeletons if it has any, since they give more measures, and else its silhouettes."""
    refusals = {}
    for modality in PREFERRED:
        needs = frozenset([modality])
        try:
            return needs, dataset.clips(Request(needs, cache, pose_model))
        except InputError as error:
            refusals[modality] = str(error)
    if refusals["skeleton"] == refusals["silhouette"]:
        raise InputError(refusals["skeleton"])
    raise InputError(
        f"data={dataset.name} gives neither skeletons ({refusals['skeleton']}) nor silhouettes "
        f"({refusals['silhouette']})"
    )
