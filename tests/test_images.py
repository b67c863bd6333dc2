"""The short ways of reading a folder of masks, against Pillow and natsort themselves."""

import io

import numpy as np
import pytest
from natsort import natsorted
from PIL import Image

from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.frames import mirrored, pack, unpack
from gsi_lightning.sources.formats.images import _in_natural_order, read_grey
from gsi_lightning.sources.formats.png import plain_grey_png


def png(mode, shape=(37, 23), **options):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, "PNG", **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "is_plain"),
    [
        (png("L"), True),
        (png("L", shape=(400, 400)), False),  # Its pixels fill several chunks.
        (png("L", dpi=(72, 72)), False),
        *[(png(mode), False) for mode in ("1", "P", "LA", "RGB")],
    ],
    ids=["grey", "large", "noted", "1", "P", "LA", "RGB"],
)
def test_every_kind_of_png_gives_the_pixels_that_pillow_gives(content, is_plain, tmp_path):
    expected = np.asarray(Image.open(io.BytesIO(content)).convert("L"))
    (tmp_path / "mask.png").write_bytes(content)
    assert (plain_grey_png(content) is not None) == is_plain
    assert np.array_equal(read_grey(tmp_path / "mask.png"), expected)
    assert np.array_equal(read_grey(io.BytesIO(content)), expected)


def test_a_cut_off_or_damaged_png_is_refused():
    content = png("L")
    lower = content[:23] + bytes([20]) + content[24:]  # Its height no longer fits its checksum.
    for damaged in (b"", content[:30], content[:400], lower):
        with pytest.raises(InputError, match="damaged"):
            read_grey(io.BytesIO(damaged))


@pytest.mark.parametrize("pattern", ["a-{:03}.png", "{}.png", "{0}_{0:02}.png"])
def test_frames_are_ordered_by_their_numbers(pattern):
    names = [pattern.format(number) for number in np.random.default_rng(0).permutation(120)]
    assert _in_natural_order(names) == natsorted(names)


def test_packed_masks_are_mirrored_like_their_pixels():
    masks = np.random.default_rng(0).integers(2, size=(3, 120, 80), dtype=np.uint8)
    assert np.array_equal(pack(masks), np.packbits(masks, axis=-1))
    assert np.array_equal(unpack(mirrored(pack(masks))), masks[..., ::-1])
