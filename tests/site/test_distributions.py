"""The light distribution beside the full one. `.ci/wheel` installs both."""

import base64
import hashlib
import tomllib

import pytest

from tests.support.cli import versalist
from tests.support.needs import ROOT
from versalist.extras import EXTRAS

FULL, LIGHT = (tomllib.loads((each / "pyproject.toml").read_text())["project"] for each in (ROOT, ROOT / "client"))


def test_the_full_distribution_has_all_that_the_light_one_can_have():
    extras = LIGHT["optional-dependencies"]
    assert {*LIGHT["dependencies"], *(each for listed in extras.values() for each in listed)} < {*FULL["dependencies"]}
    assert extras.keys() == EXTRAS.keys()
    for name in ("scripts", "requires-python", "license"):
        assert LIGHT[name] == FULL[name]
    assert (ROOT / "client/LICENSE").read_text() == (ROOT / "LICENSE").read_text()


@pytest.mark.parametrize(("found", "starts"), [(b"as the server wrote it", True), (b"of another commit", False)])
def test_the_server_does_not_start_on_the_client_of_another_commit(tmp_path, found, starts):
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"as the server wrote it").digest()).decode().rstrip("=")
    files = {
        "versalist-9.dist-info/METADATA": b"Name: versalist\nVersion: 9\n",
        "versalist-9.dist-info/RECORD": f"versalist/shared.txt,sha256={digest},1\n".encode(),
        "versalist-9.dist-info/entry_points.txt": b"[versalist.commands]\nserve = versalist_site.commands.serve\n",
        "versalist_client-9.dist-info/METADATA": b"Name: versalist-client\nVersion: 9\n",
        "versalist/shared.txt": found,
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)

    done = versalist("serve", "--port", "none", cwd=tmp_path)

    assert ("argument --port" in done.stderr) == starts
    assert ("pip uninstall versalist-client versalist" in done.stderr) != starts
