"""The code that made a result."""

import json
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path

LIBRARIES = ("gsi-lightning", "torch", "pytorch-lightning", "numpy", "numba", "mediapipe", "av")
CHECKOUT = Path(__file__).parents[2]


@cache
def software() -> dict[str, str]:
    versions = [f"Python {platform.python_version()}"]
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions.append(f"{name} {version(name)}")
    return {"versions": ", ".join(versions), "commit": _commit()}


def _commit() -> str:
    with suppress(OSError, subprocess.CalledProcessError, PackageNotFoundError, KeyError):
        if (CHECKOUT / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
            return subprocess.check_output(command, cwd=CHECKOUT, text=True).strip()
        origin = distribution("gsi-lightning").read_text("direct_url.json") or "{}"
        return str(json.loads(origin)["vcs_info"]["commit_id"])
    return "unknown"
