"""Refusing the settings that would change nothing, so that nobody believes they were tried."""

from collections.abc import Iterator

from gsi_lightning.data.augmentation import Augmentation
from gsi_lightning.data.sequence_augmentation import IMAGE_KEYS, POSE_KEYS
from gsi_lightning.errors import InputError
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.objective import LOSS_KEYS
from gsi_lightning.rendering.gsi import DrawingOptions
from gsi_lightning.rendering.representation import Representation
from gsi_lightning.training.recipe import Recipe


def check_settings(recipe: Recipe, embedder: Embedder) -> None:
    """Only what the user typed is refused, because a preset serves several models."""
    config = recipe.config
    for idle, reason in _idle_settings(recipe, embedder):
        for key in recipe.given:
            if key == idle or key.startswith(f"{idle}."):
                branches = " and ".join(embedder.representations)
                raise InputError(f"{key} has no effect on {branches}, {reason}")

    for name in config.optimizer.branch_lr:
        if name not in embedder.trainable:
            raise InputError(
                f"optimizer.branch_lr.{name} has no effect; the branches that train are "
                f"{', '.join(embedder.trainable) or 'none'}"
            )
    if not embedder.trainable and config.trainer.distributed:
        raise InputError("this model has nothing to train; set trainer.devices=1")
    if embedder.trainable and config.sampling.batch_size < 2:
        raise InputError("sampling.batch_size=1: BatchNorm cannot train on fewer than 2")


def _idle_settings(recipe: Recipe, embedder: Embedder) -> Iterator[tuple[str, str]]:
    """Each key or group that does nothing for this model, with the reason and a remedy."""
    yield from _idle_model_settings(recipe, embedder)
    if embedder.trainable:
        yield from _idle_training_settings(recipe, embedder)
        return
    for key in ("loss", "optimizer", "schedule", "augmentation", "trainer.patience"):
        yield key, "which has no weights to train; leave it out"


def _idle_model_settings(recipe: Recipe, embedder: Embedder) -> Iterator[tuple[str, str]]:
    config, representations = recipe.config, embedder.representations
    for key in DrawingOptions.model_fields:
        own = {
            name: getattr(each, key) for name, each in representations.items() if hasattr(each, key)
        }
        if not own:
            yield key, f"where nothing takes {key}; leave it out"
        elif getattr(config, key) not in own.values():
            yield key, f"which sets its own; use representation.{next(iter(own))}.{key}"
    for key in ("backbone", "whitening"):
        if all(key in branch for branch in config.representation.values()):
            yield key, f"which sets its own; use representation.{next(iter(representations))}.{key}"
    if all(each.needs != "skeleton" for each in representations.values()):
        for key in ("heading", "tilt", "frames"):
            yield key, "because it concerns skeletons; leave it out"
    if all(each.sequence for each in representations.values()):
        yield "frames", "because it concerns cycles; use sampling.window"


def _idle_training_settings(recipe: Recipe, embedder: Embedder) -> Iterator[tuple[str, str]]:
    config = recipe.config
    trained = [embedder.representations[name] for name in embedder.trainable]
    if not any(each.augmented for each in trained):
        for key in Augmentation.model_fields.keys() - {"sequences"}:
            yield f"augmentation.{key}", "because it changes only skeletons' cycles; leave it out"
    yield from _idle_sequence_settings([each for each in trained if each.sequence])
    if not config.augmentation.new_people.share:
        for key in type(config.augmentation.new_people).model_fields.keys() - {"share"}:
            yield f"augmentation.new_people.{key}", "until augmentation.new_people.share is set"
    for loss, keys in LOSS_KEYS.items():
        if not getattr(config.loss, loss):
            for key in keys.values():
                yield f"loss.{key}", f"without that loss; set loss.{loss}=1"
    if config.optimizer.name != "sgd":
        yield "optimizer.momentum", "with this optimiser; set optimizer=sgd"
    if config.optimizer.schedule != "steps":
        for key in ("milestones", "gamma"):
            yield f"optimizer.{key}", "with this schedule; set schedule=steps"
    if config.optimizer.schedule == "one_cycle":
        yield "optimizer.warmup_epochs", "with this schedule; set schedule=cosine"


def _idle_sequence_settings(trained: list[Representation]) -> Iterator[tuple[str, str]]:
    if not trained:
        for key in ("sampling.window", "sampling.ordered", "augmentation.sequences"):
            yield key, "because it concerns sequences; leave it out"
    if not any(each.pictorial for each in trained):
        for key in IMAGE_KEYS:
            yield f"augmentation.sequences.{key}", "because it changes images; leave it out"
    if not any(each.needs == "skeleton" for each in trained):
        for key in POSE_KEYS:
            yield f"augmentation.sequences.{key}", "because it changes poses; leave it out"
