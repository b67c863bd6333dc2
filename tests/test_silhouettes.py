"""From ragged masks to whole people, their cycles and their templates."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from natsort import natsorted
from PIL import Image

from gsi_lightning import Gei, InputError, read_walk
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.models.backbones.gradients import OrientedGradients
from gsi_lightning.rendering.silhouettes import Cadence, RowWidths, SilhouetteFrames
from gsi_lightning.silhouette.frames import mirrored, normalise, pack, unpack
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.synthetic import camera
from tests.helpers import DEVICES, gsi, stroll

WITH_MASKS = CycleExtractor(needs={"silhouette"}, extras={"masks"})


def filmed(subject=0, view=270, strides=3.0):
    """(frame, 120, 80) of 0 and 255. At 270 degrees the walker faces right."""
    walk = stroll(subject, strides=strides, fps=25)
    return np.unpackbits(camera.film(walk, view, False, False), axis=-1) * 255


def in_scene(mask, left=100):
    return np.pad(mask, [(60, 60), (left, 240 - left)])


def pixels(mask):
    return np.unpackbits(normalise(mask).packed, axis=-1).astype(bool)


def cycles(masks):
    packed = np.stack([normalise(mask).packed for mask in masks])
    return WITH_MASKS.extract(Recording(np.arange(len(masks)) / 25, silhouettes=packed))


@pytest.mark.parametrize("gaps", [[(17, 21)], [(56, 62)], [(17, 22), (55, 64), (92, 108)]])
def test_a_body_in_pieces_is_kept_whole(gaps):
    for mask in filmed(strides=0.5)[::3]:
        broken = mask.copy()
        for top, bottom in gaps:
            broken[top:bottom] = 0
        found = normalise(in_scene(broken))
        assert found.place[1:] == normalise(in_scene(mask)).place[1:]
        assert pixels(in_scene(broken)).sum() > 0.97 * (broken > 0).sum()


CLUTTER = {
    "specks": lambda scene: [cv2.circle(scene, at, 1, 255, -1) for at in [(140, 45), (20, 200)]],
    "a sign beside the head": lambda scene: cv2.circle(scene, (178, 58), 7, 255, -1),
    "someone else": lambda scene: cv2.rectangle(scene, (192, 70), (204, 178), 255, -1),
    "a shadow apart": lambda scene: cv2.rectangle(scene, (90, 184), (300, 196), 255, -1),
}


@pytest.mark.parametrize("kind", CLUTTER)
def test_what_is_not_the_person_is_left_out(kind):
    scene = in_scene(filmed(strides=0.1)[0])
    clean = pixels(scene)
    CLUTTER[kind](scene)
    np.testing.assert_array_equal(pixels(scene), clean)


def test_a_shadow_at_the_feet_is_cut_off():
    scene = in_scene(filmed(view=0, strides=0.1)[0])
    clean = normalise(scene)
    scene[173:180, 140:] = 255  # It reaches the image's edge, as if the walker were leaving.
    assert normalise(scene).place == pytest.approx(clean.place, abs=1.5)


def test_a_silhouette_is_the_same_at_any_size_and_place():
    mask = filmed(strides=0.1)[0]
    near = np.pad(np.kron(mask, np.ones((2, 2), np.uint8)), [(100, 60), (200, 140)])
    assert (pixels(near) ^ pixels(in_scene(mask))).mean() < 0.02


def test_real_silhouettes_face_the_way_that_they_walk_even_when_cropped(unpacked):
    directions = []
    for folder in unpacked("weizmann_masks").glob("*walk*"):
        masks = [np.array(Image.open(path).convert("L")) for path in natsorted(folder.iterdir())]
        first, last = (mask.nonzero()[1].mean() for mask in (masks[0], masks[-1]))
        directions.append(last > first)
        as_filmed = np.mean([pixels(mask) for mask in masks], axis=0)
        expected = as_filmed if directions[-1] else as_filmed[:, ::-1]
        walk = read_walk(folder, fps=25)
        for energy in (walk.cycles()["energy"].numpy(), cycles(masks).disjoint["energy"]):
            errors = [np.abs(energy / 255 - each).mean() for each in (expected, expected[:, ::-1])]
            assert errors[0] < errors[1]
        assert 0.9 < walk.cycles()["seconds"].mean() < 1.3
    assert set(directions) == {True, False}


@pytest.mark.parametrize("subject", range(4))
def test_a_walk_and_its_mirror_image_give_one_template(subject):
    masks = filmed(subject)
    right, left = cycles(masks).disjoint, cycles(masks[..., ::-1]).disjoint
    assert np.abs(right["energy"] / 255 - masks.mean(axis=0) / 255).mean() < 0.015
    assert np.abs(right["energy"] / 255 - left["energy"] / 255).mean() < 0.005
    assert np.unpackbits(right["masks"] ^ left["masks"]).mean() < 0.01


def test_a_walk_away_from_the_camera_is_mirrored():
    masks = filmed(view=0).copy()
    masks[:, 40:60, 52:62] = 255  # A bag is on one side only.

    def template(masks, first, last):
        zooms = np.geomspace(first, last, len(masks))
        frames = [cv2.resize(m, None, fx=z, fy=z) for m, z in zip(masks, zooms, strict=True)]
        scenes = np.zeros((len(masks), 260, 360), np.uint8)
        for scene, frame in zip(scenes, frames, strict=True):
            left = 180 - frame.shape[1] // 2
            scene[10 : 10 + len(frame), left : left + frame.shape[1]] = frame
        return read_walk(scenes, fps=25).templates(Gei()).mean(dim=0)

    coming, going = template(masks, 1, 2), template(masks[..., ::-1], 2, 1)
    assert (coming - going).abs().mean() < 0.3 * (coming - going.flip(2)).abs().mean()


def test_standing_gives_no_cycle_and_a_few_frames_give_a_marked_one():
    masks = filmed(strides=3)
    standing = np.repeat(masks[:1], 100, axis=0)
    assert not len(cycles(standing).cycles)
    spans = cycles(np.concatenate([standing, masks])).cycles["span"]
    assert len(spans)
    assert spans.min() > 3.5
    short = cycles(masks[:14])
    assert (len(short.cycles), short.partial) == (1, True)
    assert "timed" in short.flaw


def test_a_long_walk_is_timed_at_each_of_its_paces():
    slow, quick = filmed(strides=8), filmed(strides=11)
    quick = quick[np.arange(0, len(quick) - 1, 1.3).astype(int)]
    seconds = np.diff(cycles(np.concatenate([slow, quick])).disjoint["span"])[:, 0]
    assert seconds[0] / seconds[-1] == pytest.approx(1.3, rel=0.05)


@pytest.mark.parametrize("view", [0, 45, 90])
def test_a_wrong_frame_rate_is_noticed_from_any_view(view):
    walk = stroll(fps=60, strides=4)
    masks = np.unpackbits(camera.film(walk, view, False, False), axis=-1)
    with pytest.raises(InputError, match=r"data\.fps=60"):
        read_walk(masks).cycles()
    seconds = read_walk(masks, fps=60).cycles()["seconds"]
    assert seconds.numpy() == pytest.approx(walk.traits["stride_seconds"], rel=0.05)


def test_smeared_masks_are_left_out_and_their_walk_is_listed(capsys):
    clean = np.stack([in_scene(mask) for mask in filmed(strides=4)])
    smeared = clean.copy()
    smeared[2::5, 85:150, 105:165] = 255
    sound, mended = (read_walk(masks, fps=25).templates(Gei()) for masks in (clean, smeared))
    assert (sound.mean(dim=0) - mended.mean(dim=0)).abs().mean() < 0.01

    for name, masks in (("ann", clean), ("ben", smeared)):
        Path("walks", name).mkdir(parents=True)
        np.save(f"walks/{name}/1.npy", masks)
    capsys.readouterr()
    assert gsi("prepare", "representation=gei", "data=folder", "data.root=walks") == 0
    (listed,) = [line for line in capsys.readouterr().err.splitlines() if "is poor" in line]
    assert "ben" in listed


def slow_histograms(image, cell, directions):
    blurred = cv2.blur(np.pad(image, 2).astype(float), (3, 3), borderType=cv2.BORDER_CONSTANT)
    down, across = (gradient[2:-2, 2:-2] * 2 for gradient in np.gradient(blurred))
    found = np.zeros((-(-len(image) // cell[0]), -(-image.shape[1] // cell[1]), directions))
    for row, column in np.ndindex(image.shape):
        gradient = complex(across[row, column], down[row, column])
        for direction in range(directions):
            apart = abs(np.angle(gradient / np.exp(2j * np.pi * direction / directions)))
            share = max(0, 1 - apart * directions / (2 * np.pi))
            found[row // cell[0], column // cell[1], direction] += abs(gradient) * share
    return found.ravel()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(3))
def test_oriented_gradients_agree_with_a_loop_over_pixels(seed, device):
    rng = np.random.default_rng(seed)
    images = (rng.random((4, 11, 14)) < 0.5).astype(np.float32)
    cell, directions = tuple(rng.integers(2, 7, 2).tolist()), int(rng.integers(3, 17))
    sums = np.stack([slow_histograms(image, cell, directions) for image in images]) + 1e-5
    roots = np.sqrt(sums)
    speed = np.abs(np.roll(roots, 1, axis=0) - roots).mean(axis=0)
    expected = {
        "keep": roots,
        "quartiles": np.sort(roots, axis=0),
        "moments": np.stack([np.sqrt(sums.mean(axis=0)), roots.std(axis=0), speed]),
    }
    for over_channels, features in expected.items():
        backbone = OrientedGradients(images.shape, cell, directions, over_channels).to(device)
        found = backbone(torch.from_numpy(images)[None].to(device))[0].cpu()
        np.testing.assert_allclose(found, features.ravel(), atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_frames_and_widths_are_those_of_the_masks(device):
    masks = filmed()[:16] // 255

    def draw(representation, masks):
        packed = torch.from_numpy(np.packbits(masks, axis=-1))[None].to(device)
        return representation({"masks": packed})[0].cpu().numpy()

    halved = masks[:, 20:60, 4:76].reshape(16, 20, 2, 36, 2).mean(axis=(2, 4))
    np.testing.assert_array_equal(draw(SilhouetteFrames(rows=(20, 60), width=72), masks), halved)
    head = SilhouetteFrames(rows=(0, 16), width=32, centred=True)
    np.testing.assert_array_equal(draw(head, np.roll(masks, 7, axis=2)), draw(head, masks))

    spans = [[np.ptp(row.nonzero()) + 1 if row.any() else 0 for row in mask] for mask in masks]
    widths = np.sort([masks.sum(axis=2), spans], axis=1).reshape(2, 4, 4, 120).mean(axis=2)
    np.testing.assert_allclose(draw(RowWidths(), masks), np.log(widths + 3), rtol=1e-5)


def test_cadences_are_less_alike_the_further_apart_they_are():
    bumps = Cadence()({"seconds": torch.tensor([1.0, 1.02, 1.1, 1.3, 2.0])}).flatten(1)
    likeness = torch.cosine_similarity(bumps[:1], bumps)
    assert (likeness.diff() < 0).all()
    assert likeness[-1] < 0.01


def test_a_ready_made_gei_is_refused_by_a_model_that_needs_frames():
    Image.fromarray(filmed().mean(axis=0).astype(np.uint8)).save("gei.png")
    assert len(read_walk("gei.png").templates(Gei())) == 1
    with pytest.raises(InputError, match=r"ready-made GEI.*representation=gei"):
        read_walk("gei.png").templates(RowWidths())


def test_packed_masks_are_mirrored_like_their_pixels():
    masks = np.random.default_rng(0).integers(2, size=(3, 120, 80), dtype=np.uint8)
    assert np.array_equal(pack(masks), np.packbits(masks, axis=-1))
    assert np.array_equal(unpack(mirrored(pack(masks))), masks[..., ::-1])
