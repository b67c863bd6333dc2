import doctest

import numpy as np
import pytest
import torch

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.rendering import rasterizer
from gsi_lightning.rendering.gsi import GsiJoints, GsiLines
from gsi_lightning.rendering.limbs import LimbTemplates
from gsi_lightning.rendering.measures import BodyMeasures, GaitStatistics
from gsi_lightning.rendering.parts import GsiParts
from gsi_lightning.rendering.rasterizer import Rasterizer
from gsi_lightning.skeleton import topology as body
from tests.helpers import cycles_of, needs_gpu, skeleton

FORMS = [("numba", "cpu"), ("torch", "cpu"), pytest.param("torch", "cuda", marks=needs_gpu)]


def per_pixel(start, end, radius, height, width):
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
    start, end = (points.double().numpy()[..., None, None, :] for points in (start, end))
    axis = end - start
    along = ((pixels - start) * axis).sum(-1) / np.maximum((axis**2).sum(-1), 1e-30)
    nearest = start + along.clip(0, 1)[..., None] * axis
    return (((pixels - nearest) ** 2).sum(-1) <= radius**2).any(axis=-3).mean(axis=-3)


@pytest.mark.parametrize(("form", "device"), FORMS)
@pytest.mark.parametrize("seed", range(16))
def test_it_agrees_with_a_per_pixel_distance_test(form, device, seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 40), rng.integers(1, 140)
    frames, radius = rng.choice([1, 7, 32, 33, 130]), rng.choice([0.3, 1, 2.5, 8, 30])
    shape = (2, 2, frames, rng.integers(1, 4), 2)
    start, end = torch.tensor(rng.uniform(-0.3, 1.3, shape) * (width, height)).float()
    start[rng.random(shape[1:-1]) < 0.1] = torch.nan
    if discs := seed % 2:
        end = start
    draw = Rasterizer(height, width, form)
    image = draw(start.to(device), None if discs else end.to(device), radius=radius).cpu().numpy()
    # A pixel whose centre lies on the outline, to within rounding, may go either way.
    assert (image >= per_pixel(start, end, radius - 1e-3, height, width) - 1e-6).all()
    assert (image <= per_pixel(start, end, radius + 1e-3, height, width) + 1e-6).all()


@pytest.mark.parametrize(("form", "device"), FORMS)
@pytest.mark.parametrize("end", [(9, 5), (1, 5), (5, 9), (5, 0), (5, 5)])
def test_pixels_on_the_outline_are_on(form, device, end):
    start, end = torch.tensor([[[5.0, 5.0]]]), torch.tensor([[end]]).float()
    image = Rasterizer(14, 14, form)(start.to(device), end.to(device), radius=3).cpu()
    np.testing.assert_array_equal(image, per_pixel(start, end, 3, 14, 14))


@pytest.mark.parametrize(("form", "device"), FORMS)
def test_wild_points_draw_nothing(form, device):
    wild = torch.tensor([[[1e30, 3], [3, -1e30], [torch.inf, 1], [1, -torch.inf], [-50, -50]]])
    draw, wild = Rasterizer(8, 8, form), wild.to(device)
    assert not draw(wild, radius=2).any()
    assert not draw(wild, wild, radius=2).any()


def test_chunks_change_nothing(monkeypatch):
    points = torch.rand(3, 9, 200, 2, generator=torch.Generator().manual_seed(0)) * 20
    expected = Rasterizer(20, 20, "numba")(points, radius=1)
    monkeypatch.setitem(rasterizer.MAX_CELLS, "cpu", 70_000)
    assert torch.equal(Rasterizer(20, 20, "torch")(points, radius=1), expected)


@pytest.mark.parametrize("draw", [GsiJoints(), GsiLines(occluded="drop"), LimbTemplates()])
def test_the_torch_form_reads_no_value_on_the_host(draw):
    """On the meta device there are no values, so any such read raises."""
    cycles = {name: x.to("meta") for name, x in to_tensors(cycles_of(skeleton())).items()}
    assert draw(cycles).shape[2:] == draw.canvas


@needs_gpu
@pytest.mark.parametrize("draw", [GsiJoints(), GsiLines(), LimbTemplates()])
def test_a_gpu_draws_the_same_without_synchronising(draw):
    cycles = to_tensors(cycles_of(skeleton()))
    on_gpu = {name: value.cuda() for name, value in cycles.items()}
    torch.cuda.set_sync_debug_mode("error")
    try:
        templates = draw(on_gpu)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (templates.cpu() != draw(cycles)).float().mean() < 1e-3


def test_the_docstring_example_runs():
    assert doctest.testmod(rasterizer) == (0, 1)


@pytest.mark.parametrize("kind", [GsiJoints, GsiLines])
def test_hidden_joints_are_drawn_unless_dropped(kind):
    cycles = to_tensors(cycles_of(skeleton()))
    whole = kind()(cycles)
    cycles["hidden"][:, :, body.WRISTS] = True
    assert torch.equal(kind()(cycles), whole)
    dropped = kind(occluded="drop")(cycles)
    assert (dropped <= whole).all()
    assert dropped.sum() < whole.sum()


@pytest.mark.parametrize("draw", [LimbTemplates(), GaitStatistics(), BodyMeasures()])
def test_where_a_cycle_starts_does_not_matter(draw):
    cycles = to_tensors(cycles_of(skeleton()))
    later = cycles | {"joints": cycles["joints"].roll(7, dims=1)}
    torch.testing.assert_close(draw(later), draw(cycles), atol=1e-5, rtol=0)


def test_a_part_of_the_template_is_what_its_joints_or_frames_draw_alone():
    cycles = to_tensors(cycles_of(skeleton(strides=4)))
    points, draw = GsiJoints().points(cycles), Rasterizer()
    assert torch.equal(GsiParts()(cycles), GsiJoints()(cycles))
    others = [at for at, name in enumerate(body.JOINTS) if "knee" not in name]
    assert torch.equal(
        GsiParts(without="knees")(cycles)[:, 0], draw(points[:, :, others], radius=8)
    )

    left, right = (cycles["joints"][:, :, joint] for joint in body.ANKLES)
    widest = (left - right).norm(dim=2).topk(10).indices
    expected = draw(points.take_along_dim(widest[..., None, None], dim=1), radius=8)
    assert torch.allclose(GsiParts(only="feet_apart")(cycles)[:, 0], expected, atol=1e-6)
