"""Times and damage in video files. No pose model is needed."""

import re
from pathlib import Path

import av
import numpy as np
import pytest

from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.video.decoding import Video

CODECS = [
    ("avi", "mjpeg"),
    ("avi", "libx264"),
    ("avi", "mpeg4"),
    ("mp4", "libx264"),
    ("mkv", "libx264"),
]


def write_clip(ending, codec, numbers=range(100)):
    """25 frames a second, and each frame's brightness is twice its number."""
    path = Path(f"clip.{ending}")
    options = {"movflags": "faststart"} if ending == "mp4" else {}
    with av.open(str(path), "w", options=options) as output:
        stream = output.add_stream(codec, 25, options={"g": "10"})
        stream.codec_context.width, stream.codec_context.height = 64, 48
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in numbers:
            noise = np.random.default_rng(number).integers(0, 40, (48, 64, 3))
            frame = av.VideoFrame.from_ndarray((noise + 2 * number).astype(np.uint8), "rgb24")
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def times(video):
    found = np.array([frame.time for frame in video])
    return found - found[0]


@pytest.mark.parametrize(("ending", "codec"), CODECS)
def test_dropped_frames_keep_their_time(ending, codec):
    numbers = [*range(10), *range(10, 100, 2)]
    video = Video(write_clip(ending, codec, numbers), Timing())
    # With B-frames, an AVI's slots run two frames behind its pictures.
    np.testing.assert_allclose(times(video), np.array(numbers) / 25, atol=0.081)
    assert not video.problem


def test_a_stated_rate_or_speed_scales_the_times():
    path = write_clip("mp4", "libx264")
    for timing in (Timing(fps=100), Timing(speed=4)):
        np.testing.assert_allclose(times(Video(path, timing)), np.arange(100) / 100, atol=1e-6)


@pytest.mark.parametrize(("ending", "codec"), CODECS)
def test_a_cut_off_file_says_so(ending, codec):
    path = write_clip(ending, codec)
    with av.open(str(path)) as container:
        middle = [packet.pos for packet in container.demux(video=0)][50]
    path.write_bytes(path.read_bytes()[: middle + 30])
    video = Video(path, Timing())
    assert 20 < len(times(video)) < 80
    assert re.match(r"it is cut off after [12]\.\d of its 4\.\d s", video.problem)


@pytest.mark.parametrize(("ending", "codec"), [("mp4", "libx264"), ("avi", "mjpeg")])
def test_a_damaged_packet_costs_only_itself(ending, codec):
    path = write_clip(ending, codec)
    with av.open(str(path)) as container:
        packet = [bytes(each) for each in container.demux(video=0)][33]
    path.write_bytes(path.read_bytes().replace(packet, b"\x7f" * len(packet)))
    video = Video(path, Timing())
    found = times(video)
    assert len(found) >= 90
    assert found[-1] == pytest.approx(99 / 25)
    assert "damaged" in video.problem


def test_a_title_that_is_not_utf_8_does_no_harm():
    with av.open(str(write_clip("avi", "mjpeg"))) as container:
        tool = container.metadata["software"].encode()
    Path("odd.avi").write_bytes(Path("clip.avi").read_bytes().replace(tool, b"\xe9" * len(tool)))
    assert len(times(Video(Path("odd.avi"), Timing()))) == 100
