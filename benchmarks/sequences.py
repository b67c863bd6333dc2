"""Drawing, loading and training on sequences."""

import pickle
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

import gsi_lightning as gsi
from benchmarks.harness import Inputs, Result, finish, race, require
from benchmarks.training import our_step, plain_step
from gsi_lightning.data.workers import cores
from gsi_lightning.rendering.sequences import SkeletonMaps
from gsi_lightning.skeleton.topology import BONES
from gsi_lightning.training.hardware import Hardware

SHAPES = [BONES, [(joint, joint) for joint in range(17)]]
SUBJECTS, WALKS, FRAMES, WINDOW = 120, 16, 80, 30


def numpy_maps(points: np.ndarray, confidence: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Each shape in a window of three deviations around it, in 32 bits and at the final size."""
    maps = np.zeros((len(points), 2, 64, 44), np.float32)
    rows, columns = np.arange(64, dtype=np.float32)[:, None], np.arange(44, dtype=np.float32)
    frames = zip(maps, points.tolist(), confidence.tolist(), sigmas.tolist(), strict=True)
    for channels, joints, weights, sigma in frames:
        reach, factor = 3 * sigma, -0.5 / sigma**2
        for image, shapes in zip(channels, SHAPES, strict=True):
            for first, second in shapes:
                (x0, y0), (x1, y1) = joints[first], joints[second]
                across = slice(max(0, int(min(x0, x1) - reach)), int(max(x0, x1) + reach) + 2)
                down = slice(max(0, int(min(y0, y1) - reach)), int(max(y0, y1) + reach) + 2)
                x, y = columns[across] - x0, rows[down] - y0
                if first != second:
                    dx, dy = x1 - x0, y1 - y0
                    inverse = 1 / max(dx * dx + dy * dy, 1e-12)
                    along = x * (dx * inverse) + y * (dy * inverse)
                    np.minimum(np.maximum(along, 0, out=along), 1, out=along)
                    x, y = x - along * dx, y - along * dy
                value = np.exp((x * x + y * y) * factor) * min(weights[first], weights[second])
                np.maximum(image[down, across], value, out=image[down, across])
    return maps


def skeleton_maps(inputs: Inputs, batch: int = 32) -> Result:
    torch.set_num_threads(1)
    joints, draw = inputs.cycles(batch)["joints"], SkeletonMaps()
    poses = torch.cat([joints, 0.5 + torch.rand_like(joints[..., :1]) / 2], dim=3)
    points, sigmas = draw.geometry(poses)
    arrays = [each.flatten(0, 1).numpy() for each in (points, poses[..., 3], sigmas)]
    fast, slow = race(lambda: draw({"poses": poses}), lambda: numpy_maps(*arrays))
    ours = draw({"poses": poses}).transpose(1, 2).flatten(0, 1).numpy()
    remark = f"NumPy over windows, which lose {np.abs(ours - numpy_maps(*arrays)).max():.3f}"
    return Result(len(ours) / fast, len(ours) / slow, "frames", remark)


def skeleton_maps_on_a_gpu(inputs: Inputs, batch: int = 128) -> Result:
    require("cuda")
    torch.set_num_threads(1)
    joints, draw = inputs.cycles(batch)["joints"], SkeletonMaps()
    poses = torch.cat([joints, 0.5 + torch.rand_like(joints[..., :1]) / 2], dim=3)
    moved = poses.cuda()

    def on_device() -> None:
        draw({"poses": moved})
        finish("cuda")

    fast, slow = race(on_device, lambda: draw({"poses": poses}))
    frames = poses.shape[:2].numel()
    return Result(frames / fast, frames / slow, "frames", "our own form for one CPU core")


def noise_dataset(inputs: Inputs) -> gsi.Dataset:
    """Random pixels in OU-MVLP's layout, in sequences of the length of CASIA-B's."""
    root, rng = inputs.scratch / "noise", np.random.default_rng(0)
    for number in range(0 if root.exists() else SUBJECTS * WALKS):
        subject, walk = divmod(number, WALKS)
        folder = root / f"{subject:05}" / f"{walk % 2:02}" / f"{walk // 2:03}"
        folder.mkdir(parents=True)
        frames = rng.integers(256, size=(FRAMES, 64, 64), dtype=np.uint8)
        (folder / "sils.pkl").write_bytes(pickle.dumps(frames))
    return gsi.dataset("ou_mvlp", root=root)


class Pickles(Dataset):
    def __init__(self, files: list[Path]) -> None:
        self.files = files

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, at: int) -> Tensor:
        with self.files[at].open("rb") as file:
            frames = pickle.load(file)
        start = np.random.randint(len(frames) - WINDOW + 1)
        return torch.from_numpy(frames[start : start + WINDOW, :, 10:-10])


def load(inputs: Inputs, batch: int = 128, batches: int = 60) -> Result:
    torch.set_num_threads(1)
    data = noise_dataset(inputs)
    ours = gsi.build(data, experiment="deepgaitv2", cache_dir=inputs.scratch)[1].train_dataloader()
    pickles = Pickles(sorted(data.source.folder().glob("*[13579]/*/*/*.pkl")))
    sampler = torch.utils.data.RandomSampler(pickles, num_samples=batch * batches)
    plain = [
        DataLoader(pickles, batch, sampler=sampler, num_workers=count, persistent_workers=count > 0)
        for count in (0, cores())
    ]

    def exhaust(loader: object) -> None:
        for _ in islice(loader, batches):
            pass

    fast, *slow = race(*(lambda each=each: exhaust(each) for each in (ours, *plain)), rounds=9)
    remark = f"a DataLoader over pickles, with the better of 0 and {cores()} workers"
    return Result(batch * batches / fast, batch * batches / min(slow), "sequences", remark)


class PlainBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)),
            nn.ReLU(inplace=True),
            *(nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)),
        )
        self.shortcut = nn.Sequential()
        if inputs != outputs:
            self.shortcut.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.shortcut.append(nn.BatchNorm2d(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        return (self.layers(maps) + self.shortcut(maps)).relu_()


def gaitbase(inputs: Inputs, device: str = "cpu", precision: str = "auto") -> Result:
    """At its full width. The baseline has its input ready, and only the cheaper of the losses."""
    require(device)
    torch.set_num_threads(cores())
    batch, per_subject = (128, 16) if device == "cuda" else (4, 2)
    sampling = {"batch_size": batch, "per_subject": per_subject}
    module, datamodule = gsi.build(
        noise_dataset(inputs), experiment="gaitbase", sampling=sampling, cache_dir=inputs.scratch
    )
    hardware = Hardware(accelerator=device, precision=precision)
    ours = our_step(module, datamodule, hardware, rounds=5)

    frames = nn.Sequential(
        *(nn.Conv2d(1, 64, 3, 1, 1, bias=False), nn.BatchNorm2d(64), nn.ReLU(inplace=True)),
        *map(PlainBlock, (64, 64, 128, 256), (64, 128, 256, 512), (1, 2, 2, 1), strict=True),
    ).to(device)
    strip_maps = nn.Parameter(torch.randn(16, 512, 256, device=device) / 512)
    classes = nn.Parameter(torch.randn(16, 256, SUBJECTS // 2, device=device) / 256)
    optimizer = torch.optim.SGD([*frames.parameters(), strip_maps, classes], 0.001, momentum=0.9)
    images = torch.rand(batch * WINDOW, 1, 64, 44, device=device)
    labels = (torch.arange(batch, device=device) // per_subject).expand(16, -1)

    def step() -> None:
        optimizer.zero_grad()
        strips = frames(images).view(batch, WINDOW, 512, 16, -1).max(dim=1).values
        features = (strips.mean(dim=3) + strips.amax(dim=3)).permute(2, 0, 1) @ strip_maps
        nn.functional.cross_entropy((features @ classes).transpose(1, 2), labels).backward()
        optimizer.step()

    plain = plain_step(step, device, rounds=3)
    remark = f"the same network in plain fp32; ours is {hardware.training_precision()}"
    return Result(batch / ours, batch / plain, "sequences", remark)


CASES = {
    "render/skeleton_maps": skeleton_maps,
    "load/sequences": load,
    "train/gaitbase": gaitbase,
    "train/fp32_gaitbase": partial(gaitbase, precision="32-true"),
    "gpu/render_skeleton_maps": skeleton_maps_on_a_gpu,
    "gpu/train_gaitbase": partial(gaitbase, device="cuda"),
}
