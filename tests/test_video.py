"""Real MediaPipe on real video."""

import hashlib
import http.server
import itertools
import shutil
import threading
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from gsi_lightning import Gei, GsiJoints, InputError, read_walk, read_walks
from gsi_lightning.sources.datasets.kth import read_passes
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.video import pose_model
from gsi_lightning.sources.video.decoding import Video
from tests.helpers import QUICK, QUIET, SMALL_NET, gsi, refusal, run

pytestmark = pytest.mark.usefixtures("pose_bundle")


def decode(path):
    return Video(Path(path), Timing())


def write_video(path, images, times=None, rotation=0):
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 25, options={"crf": "12", "preset": "ultrafast"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for at, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts = round(1000 * (times[at] if times else at / 25))
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def first_pass(shared, person=1, number=0):
    name = f"person{person:02}_walking_d1"
    first, last = read_passes(shared / "kth" / "00sequences.txt")[name][number]
    frames = itertools.islice(decode(shared / "kth" / f"{name}_uncomp.avi"), first - 1, last)
    return [frame.image for frame in frames]


@pytest.fixture(scope="module")
def images(shared):
    return first_pass(shared)


@pytest.fixture(scope="module")
def upright(images, tmp_path_factory):
    write_video(path := tmp_path_factory.mktemp("video") / "walk.mp4", images)
    return read_walk(path)


def assert_alike(walk, other, tolerance=0.03):
    for representation in (GsiJoints(), Gei()):
        first, second = (each.templates(representation) for each in (walk, other))
        # The two may begin their cycles at different steps, so the most alike are compared.
        assert (first[:, None] - second).abs().flatten(2).mean(dim=2).min() < tolerance
    assert 0.88 < walk.cycles()["seconds"][0] / other.cycles()["seconds"][0] < 1.12


def test_a_rotated_clip(images, upright):
    write_video("turned.mp4", [np.rot90(image) for image in images], rotation=-90)
    assert_alike(read_walk("turned.mp4"), upright)


def test_a_width_of_854(images, upright):
    write_video("wide.mp4", [np.array(Image.fromarray(i).resize((854, 640))) for i in images])
    assert_alike(read_walk("wide.mp4"), upright)


def test_a_variable_frame_rate(images, upright):
    kept = [at for at in range(len(images)) if at < 20 or at % 3]
    write_video("uneven.mp4", [images[at] for at in kept], [at / 25 for at in kept])
    assert_alike(read_walk("uneven.mp4"), upright)


def test_a_clip_is_split_into_the_passes_that_its_authors_list(shared):
    listed = read_passes(shared / "kth" / "00sequences.txt")["person01_walking_d1"]
    walks = read_walks(shared / "kth" / "person01_walking_d1_uncomp.avi")
    assert len(walks) == len(listed) == 4
    for walk, (first, last) in zip(walks, listed, strict=True):
        assert first < 25 * walk.recording.time.mean() < last


def test_the_walker_is_followed_while_someone_else_jumps(shared):
    (walk,) = read_walks(shared / "clips" / "two_people.mp4")
    hips = walk.recording.pixels[:, 23]
    hips = hips[~np.isnan(hips[:, 0])]
    assert np.ptp(hips[:, 0]) > 0.5
    assert np.ptp(hips[:, 1]) < 0.1
    assert len(walk.cycles()["seconds"]) >= 2


def test_render_shows_the_clip_that_crashes_opencv(shared):
    assert gsi("render", shared / "clips" / "uncompressed_walk.avi", "out=seen") == 0
    assert len([*decode(Path("seen/pose.mp4"))]) > 25
    assert Image.open("seen/aligned.gif").n_frames == 30
    assert all(np.ptp(Image.open(f"seen/{name}.png")) for name in ("cycles", "templates"))


def test_clips_without_a_walk_give_a_message():
    noise = np.random.default_rng(0).integers(100, 140, (30, 120, 160, 3), np.uint8)
    write_video("empty.mp4", noise)
    Path("cut.mp4").write_bytes(Path("empty.mp4").read_bytes()[:3000])
    Path("list.mp4").write_text("ffconcat version 1.0\nfile empty.mp4\n")
    for name, cause in (("empty", "nobody was found"), ("cut", "cut off"), ("list", "not a video")):
        with pytest.raises(InputError, match=rf"{name}\.mp4.*{cause}"):
            read_walk(f"{name}.mp4")


def test_casia_b_videos_are_prepared_once_for_every_representation(shared, tmp_path, capsys):
    Path("video").mkdir()
    for person, subject in ((1, 1), (2, 2), (4, 75), (5, 76)):
        for number, walk in enumerate(("nm-01", "nm-05")):
            write_video(f"video/{subject:03}-{walk}-090.avi", first_pass(shared, person, number))
    shutil.copy("video/001-nm-01-090.avi", "video/001-bkgrd-090.avi")
    Path("video/076-nm-06-090.avi").write_text("not a video")
    data = ["data=casia_b", "data.root=video"]
    assert gsi("prepare", *data) == 0
    summary = capsys.readouterr().err
    assert "9 expected, 8 found" in summary
    assert "076-nm-06-090.avi" in summary
    run("train", tmp_path / "joints", *data, *QUICK, *QUIET, *SMALL_NET)
    metrics = run("train", tmp_path / "hybrid", "experiment=hybrid", *data, *QUICK, *QUIET)
    assert (metrics["probes/walk"], metrics["rank1/walk"]) == (3, pytest.approx(2 / 3))
    assert "pose_model" in refusal(capsys, "prepare", *data, "pose_model=absent.task")


def test_the_bundle_is_checked_by_hash_and_falls_back_on_the_wheel(pose_bundle, monkeypatch):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=pose_bundle.parent)
    fallbacks = []
    monkeypatch.setattr(pose_model, "bundle_from_wheel", fallbacks.append)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(
            pose_model, "URL", f"http://127.0.0.1:{server.server_port}/{pose_bundle.name}"
        )
        pose_model.fetch_bundle(wrong := Path("wrong.task").absolute())
        monkeypatch.setattr(
            pose_model, "URL_SHA256", hashlib.sha256(pose_bundle.read_bytes()).hexdigest()
        )
        pose_model.fetch_bundle(right := Path("right.task").absolute())
        server.shutdown()
    pose_model.fetch_bundle(right)
    assert fallbacks == [wrong]
    assert not wrong.exists()
    assert right.read_bytes() == pose_bundle.read_bytes()


def test_slow_motion_is_named_and_then_read(images, upright):
    write_video("slow.mp4", images, [at / 25 * 4 for at in range(len(images))])
    with pytest.raises(InputError, match=r"too slow.*data\.speed=4"):
        read_walk("slow.mp4").cycles()
    assert_alike(read_walk("slow.mp4", speed=4), upright)


def test_an_avi_with_dropped_frames_keeps_its_cadence(images, upright):
    kept = [at for at in range(len(images)) if at < 6 or at % 2]
    with av.open("dropped.avi", "w") as output:
        stream = output.add_stream("mpeg4", 25, bit_rate=10**7)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        for at in kept:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(images[at]), "rgb24")
            frame.pts = at
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    time = read_walk("dropped.avi").recording.time
    assert set((25 * time).round()) <= set(kept)
    assert np.ptp(time) == pytest.approx(np.ptp(upright.recording.time), rel=0.12)


def test_a_cut_off_clip_gives_what_it_holds_and_says_so(shared, capsys):
    whole = (shared / "kth" / "person01_walking_d1_uncomp.avi").read_bytes()
    Path("cut.avi").write_bytes(whole[: len(whole) // 2])
    assert gsi("render", "cut.avi") == 0
    assert "cut.avi: it is cut off after" in capsys.readouterr().err


def test_render_never_replaces_its_input(images, capsys):
    write_video("pose.mp4", images)
    before = Path("pose.mp4").read_bytes()
    assert "pose.mp4" in refusal(capsys, "render", "pose.mp4", "out=.")
    assert Path("pose.mp4").read_bytes() == before
    for _ in range(2):
        assert gsi("render", "pose.mp4", "out=seen") == 0
    assert "would be replaced" in refusal(capsys, "render", "seen/pose.mp4", "out=seen")


@pytest.mark.parametrize("clip", ["person13_walking_d1", "person15_walking_d4"])
def test_a_jittery_skeleton_is_not_taken_for_fast_motion(shared, clip):
    for walk in read_walks(shared / "kth" / f"{clip}_uncomp.avi"):
        assert walk.cycles(partial=True)["seconds"].min() > 0.75
