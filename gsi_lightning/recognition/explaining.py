"""Why a walk was taken for its first candidate's, as a page that a person can read."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.samples import SAMPLE_FRAMES
from gsi_lightning.outputs import check_replaceable, safe_name
from gsi_lightning.recognition.gallery_file import Entry
from gsi_lightning.recognition.importance import (
    PHASES,
    SEQUENCE_FIELDS,
    SHIFT,
    Importance,
    timed_fields,
)
from gsi_lightning.recognition.model import Model, WalkEmbedding
from gsi_lightning.recognition.searching import Identification
from gsi_lightning.recognition.video_frames import VideoFrames
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.rendering.limbs import LimbTemplates
from gsi_lightning.rendering.representation import Cycles, Representation
from gsi_lightning.rendering.sequences import SkeletonMaps
from gsi_lightning.reporting.explanation import (
    Explanation,
    Phase,
    Portrait,
    TemplatePanel,
    save_explanation,
)
from gsi_lightning.reporting.pictures import PICTURE_MARK
from gsi_lightning.reporting.postures import posture, what_the_feet_do

PLANE_NAMES = {"lateral": "from the side", "frontal": "from the front"}
LIMB_PHASE_NAMES = {
    1: ["whole cycle"],
    2: ["feet close", "feet apart"],
    3: ["feet close", "feet half apart", "feet apart"],
    4: ["feet closest", "feet close", "feet apart", "feet furthest apart"],
}


def explain(model: Model, result: Identification, path: str | os.PathLike) -> None:
    """Draw what made a walk and its first candidate alike, on a typical cycle of each.

    The page shows both walkers, each branch's share of the similarity, and the joints, phases and
    regions that mattered. It shows a frame of a walk's video, if that still exists.

    Args:
        model: The gallery's model.
        result: From `Gallery.identify`.
        path: The PNG file to write.

    Example:
        >>> explain(model, gallery.identify("visitor.mp4"), "why.png")
    """
    _write(model, result, Path(path), VideoFrames(model.reader()))


def explain_all(
    model: Model, results: Sequence[Identification], folder: Path, reader: WalkReader | None = None
) -> None:
    """A numbered page for each result. `reader` is the one that read the probes."""
    videos = VideoFrames(reader or model.reader())
    for number, result in enumerate(results, 1):
        stem = safe_name(Path(result.probe.name).name)
        _write(model, result, folder / f"{number:03}_{stem}.png", videos)


def _write(model: Model, result: Identification, path: Path, videos: VideoFrames) -> None:
    check_replaceable([path], PICTURE_MARK, "explain")
    save_explanation(path, explanation_of(model, result, videos))


def explanation_of(model: Model, result: Identification, videos: VideoFrames) -> Explanation:
    probe, best = result.probe, result.ranking[0]
    entry = best.entry
    probe_cycle = to_tensors(probe.sample)
    importance = Importance(model.embedder, probe_cycle, to_tensors(entry.sample[None]))
    return Explanation(
        title=f"Most like {best.person}: {result.verdict}",
        subtitle=_summary(result),
        portraits=[
            _portrait("Probe", probe.name, probe, probe.sample, videos),
            _portrait(f"Enrolled: {best.person}", entry.walk, entry, entry.sample[None], videos),
        ],
        branches=result.branch_similarities,
        joints=importance.of_joints(),
        joint_shift=SHIFT,
        phases=list(_phases(probe_cycle, importance.of_phases())),
        templates=list(_templates(importance)),
    )


def _summary(result: Identification) -> str:
    sentences = [f"The similarity is {result.ranking[0].similarity:.2f}."]
    if result.distance == "euclidean":
        sentences.append("That is minus the distance.")
    if result.threshold is not None:
        sentences.append(f"The threshold is {result.threshold:.2f}.")
    for second in result.ranking[1:2]:
        sentences.append(f"Next comes {second.person}, with {second.similarity:.2f}.")
    return " ".join(sentences)


def _portrait(
    title: str, walk: str, noted: Entry | WalkEmbedding, sample: np.ndarray, videos: VideoFrames
) -> Portrait:
    """The middle of the walk's typical cycle, from its video or else from what is stored."""
    found = videos.frame(walk, noted.content, sample["span"][0], noted)
    if found:
        image, seconds = found
        return Portrait(title, walk, image, f"Its video at {seconds:.1f} s")
    cycle = to_tensors(sample)
    field = next(iter(timed_fields(cycle)), "energy")
    return Portrait(title, walk, posture(cycle, field, 0.5), "As the model is given it")


def _phases(probe: Cycles, losses: Sequence[float]) -> Iterator[Phase]:
    for at, lost in enumerate(losses):
        field, middle = timed_fields(probe)[0], (at + 0.5) / PHASES
        when = f"{100 * at // PHASES} to {100 * (at + 1) // PHASES}%"
        if field in SEQUENCE_FIELDS:  # These frames need not make up a cycle.
            length = SAMPLE_FRAMES // PHASES
            when = f"frames {at * length + 1}-{(at + 1) * length}"
        name = f"{when}\n{what_the_feet_do(probe, field, middle)}"
        yield Phase(name.strip(), posture(probe, field, middle), lost)


def _templates(importance: Importance) -> Iterator[TemplatePanel]:
    for branch, representation in importance.embedder.representations.items():
        if not representation.pictorial:
            continue
        maps = importance.of_regions(branch)
        probe = representation.picture(importance.probe_templates[branch][0])
        enrolled = representation.picture(importance.enrolled_templates[branch][0])
        titles = _panel_titles(branch, representation, len(maps))
        pictures = (np.array_split(each, len(maps), axis=1) for each in (probe, enrolled))
        yield from map(TemplatePanel, titles, *pictures, maps, strict=True)


def _panel_titles(branch: str, representation: Representation, count: int) -> list[str]:
    if isinstance(representation, LimbTemplates):
        return [
            f"{branch}: {phase}, {PLANE_NAMES[plane]}"
            for phase in LIMB_PHASE_NAMES[representation.phases]
            for plane in representation.planes
        ]
    if isinstance(representation, SkeletonMaps):
        return [f"{branch}: bones", f"{branch}: joints"]
    if count == 1:
        return [branch]
    return [f"{branch}: image {at} of {count}" for at in range(1, count + 1)]
