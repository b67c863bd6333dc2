"""A short way to decode the plainest kind of PNG, in which the silhouette datasets come.

For a mask of a few hundred bytes, `Image.open` spends as long on its own bookkeeping as on the
pixels. Here Pillow's decoder is given the compressed pixels at once.
"""

import struct
import zlib

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from gsi_lightning.sources.recording import MAX_PIXELS

START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
GREY_BYTES = b"\x08\0\0\0\0"  # Eight bits of grey for each pixel, and no interlacing.
# The start, the width, the height, the kind of pixel, a checksum, and the next chunk's header.
HEADER = struct.Struct(">16sII5sII4s")


def plain_grey_png(content: bytes) -> UInt8[np.ndarray, "row column"] | None:
    """None for any file but a sound, grey PNG whose pixels are all in its first chunk."""
    if len(content) < HEADER.size:
        return None
    start, width, height, kind, checksum, length, chunk = HEADER.unpack_from(content)
    if (start, kind, chunk) != (START, GREY_BYTES, b"IDAT") or not 0 < width * height <= MAX_PIXELS:
        return None
    if checksum != zlib.crc32(content[12:29]):
        return None
    compressed = content[HEADER.size : HEADER.size + length]
    try:
        image = Image.frombytes("L", (width, height), compressed, "zip", "L")
    except ValueError:
        return None
    return np.frombuffer(image.tobytes(), np.uint8).reshape(height, width)
