"""Unpacks an installation that a release made. `make_installation.py` says what an archive holds."""

import json
import tarfile
from pathlib import Path

ARCHIVES = Path(__file__).with_name("installations")
FIRST_ON_SQLITE = ARCHIVES / "0.1.0-sqlite.tar.xz"


def unpack(home, archive=FIRST_ON_SQLITE):
    """Returns its facts. It has queued jobs, so start no worker on it without `provider.stored_provider`."""
    with tarfile.open(archive) as packed:
        packed.extractall(home, filter="data")
    (home / "data").chmod(0o700)
    return stored(home, "facts.json")


def stored(home, name):
    return json.loads((home / name).read_text())
