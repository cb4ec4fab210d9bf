import os
import shutil
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"][
    "packages"
]
SAMPLES = ROOT.parent / "shared" / "samples"


def lacks(reason):
    """A test skips where a real part or a sample file is missing. In CI it fails instead."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        lacks(f"{names[0]} is not installed")
    return found


def field_file(name):
    """A real file of other people's, or answers that people judged. Like the samples, they lie beside the checkout."""
    return sample(name, SAMPLES.with_name("field"))


def sample(name, folder=SAMPLES):
    """A public sample file. They are not part of the project, so a checkout may lack them."""
    if not folder.is_dir():
        lacks("the public sample files are not beside this checkout")
    return folder / name
