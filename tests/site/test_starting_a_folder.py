import pytest

from tests.site.test_coding_agents import HIDDEN, cli
from tests.support.people import echo_cases

pytestmark = pytest.mark.once


def test_start_keeps_aside_what_it_did_not_write(account, tmp_path):
    (tmp_path / "eval").mkdir()
    for name in ("CHALLENGE.md", "eval/examples.json"):
        (tmp_path / name).write_text(f"My {name}")
    hidden, shown = account.challenge([HIDDEN]), account.challenge(echo_cases(1))
    kept = cli(account, tmp_path, "start", hidden["id"])["kept"]
    assert kept == {"CHALLENGE.md": "CHALLENGE.kept.md", "eval/examples.json": "eval/examples.kept.json"}
    assert cli(account, tmp_path, "start", shown["id"])["kept"] == {}

    (tmp_path / "CHALLENGE.md").write_text("My notes")
    assert cli(account, tmp_path, "start", hidden["id"])["kept"] == {"CHALLENGE.md": "CHALLENGE.kept2.md"}
    assert {path.name: path.read_text() for path in tmp_path.rglob("*.kept*")} == {
        "CHALLENGE.kept.md": "My CHALLENGE.md",
        "CHALLENGE.kept2.md": "My notes",
        "examples.kept.json": "My eval/examples.json",
    }
