import io
import os
import tarfile

import pytest
import torch
from filelock import FileLock
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from gsi_lightning.files import default_cache_dir
from gsi_lightning.reporting.chart import FIGURE_MARK, Chart
from gsi_lightning.sources.video.pose_model import bundle_from_wheel, is_sound
from tests.helpers import CHECKOUT, QUICK, QUIET, SMALL_NET, run, write_people

SHARED = CHECKOUT.parent / "shared" / "data"


def blank_figure():
    file, text = io.BytesIO(), PngInfo()
    text.add_text("Comment", FIGURE_MARK)
    Image.new("L", (1, 1)).save(file, "PNG", pnginfo=text)
    return file.getvalue()


@pytest.fixture(scope="session")
def common(tmp_path_factory):
    """A folder that all of pytest's worker processes share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def _private_cache(common):
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GSI_CACHE_DIR", str(common / "cache"))
        patch.setenv("PYTHONPATH", str(CHECKOUT))
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _quick_reports(request, monkeypatch):
    """Every run lays out its charts, but saving them takes seconds, and few tests look at them."""
    if not request.node.get_closest_marker("figures"):
        monkeypatch.setattr(Chart, "encoded", lambda chart, format: blank_figure())


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real recordings in ../shared/data are absent")
    return SHARED


@pytest.fixture(scope="session")
def unpacked(shared, common):
    def unpack(name):
        with FileLock(common / f"{name}.lock"):
            if not (common / name).exists():
                with tarfile.open(shared / f"{name}.tar.bz2") as archive:
                    archive.extractall(common / name, filter="data")
        return next((common / name).iterdir())

    return unpack


@pytest.fixture(scope="session")
def pose_bundle(common):
    """The default pose model, put into the cache from Google's wheel."""
    bundle = default_cache_dir() / "models" / "pose_landmarker_full.task"
    with FileLock(common / "bundle.lock"):
        if not is_sound(bundle):
            bundle_from_wheel(bundle)
    return bundle


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("people"), range(34))


@pytest.fixture(scope="session")
def geinet_run(tmp_path_factory, people):
    folder = tmp_path_factory.mktemp("geinet")
    run("train", folder, *QUICK, *QUIET, *SMALL_NET, "data=folder", f"data.root={people}")
    return folder


@pytest.fixture(scope="session")
def plus_run(tmp_path_factory, people):
    folder = tmp_path_factory.mktemp("plus")
    args = ["experiment=gsi_plus", "data=folder", f"data.root={people}", "validation=true"]
    run("train", folder, *QUICK, *QUIET, *args)
    return folder
