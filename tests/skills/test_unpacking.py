"""What a pull does to a folder, including with files that no honest server would send."""

import errno
import json
import signal
from pathlib import Path

import pytest

from versalist.errors import Refusal
from versalist.formats.skills.bundles import BundleFile, fingerprints
from versalist.formats.skills.folders import Origin
from versalist.formats.skills.unpacking import unpack

FIRST = {"SKILL.md": "one", "same": "same", "old/gone": "gone", "Case.md": "c", "turns": "file"}
SECOND = {"SKILL.md": "two", "same": "same", "new/deep/file": "new", "case.md": "c", "turns/folder": "x", "old": "file"}


def pull(root, texts, skill="id"):
    files = [BundleFile(path, text.encode()) for path, text in texts.items()]
    return unpack(root, files, Origin("server", skill, "slug", 1, "version", fingerprints(files)))


def snapshot(root):
    return {path.relative_to(root).as_posix(): path.is_file() and path.read_text() for path in root.rglob("*")}


def texts(root):
    return {path: text for path, text in snapshot(root).items() if text and path != ".vskill.json"}


@pytest.fixture
def root(tmp_path):
    pull(tmp_path / "skill", FIRST)
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("outside")
    return tmp_path / "skill"


def assert_refused(root, files, match, **options):
    before = snapshot(root.parent)
    with pytest.raises(Refusal, match=match):
        pull(root, files, **options)
    assert snapshot(root.parent) == before


def test_an_update_keeps_ones_own_files_and_edits(root):
    mine = {"same": "edited", ".env": "mine", "notes": "mine"}
    for path, text in mine.items():
        (root / path).write_text(text)
    assert pull(root, SECOND).kept == ["same"]
    assert texts(root) == SECOND | mine


@pytest.mark.parametrize("path", ["SKILL.md", "old/gone", "new/deep/file", "NEW", "new", "old/mine"])
def test_an_edit_in_the_way_stops_the_whole_pull(root, path):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text("mine")
    assert_refused(root, SECOND, "Nothing was pulled")


@pytest.mark.parametrize(("link", "target"), [("new", "outside"), ("SKILL.md", "outside/file"), ("new", "absent")])
def test_no_link_is_followed(root, link, target):
    (root / link).unlink(missing_ok=True)
    (root / link).symlink_to(root.parent / target)
    assert_refused(root, SECOND, "symbolic link")


def test_the_folder_itself_may_not_be_a_link_or_another_skills(root):
    (root.parent / "link").symlink_to(root.parent / "outside")
    assert_refused(root.parent / "link", FIRST, "symbolic link")
    assert_refused(root, FIRST, "another skill", skill="other")


@pytest.mark.parametrize("path", ["../outside/new", "{tmp}/outside/new", ".vskill.json", "SAME", ".git/config"])
def test_a_bad_path_is_refused(root, path):
    assert_refused(root, FIRST | {path.format(tmp=root.parent): "x"}, "path|collides")


def test_a_doctored_note_removes_nothing_outside(root):
    note = json.loads((root / ".vskill.json").read_text())
    note["files"]["../outside/file"] = BundleFile("", b"outside").fingerprint._asdict()
    (root / ".vskill.json").write_text(json.dumps(note))
    assert_refused(root, SECOND, "damaged")


@pytest.mark.parametrize("folder", ["skill", "fresh/skill"])
@pytest.mark.parametrize("failing", range(6))
def test_a_failure_at_any_file_leaves_things_as_they_were(root, monkeypatch, folder, failing):
    before, calls, replace = snapshot(root.parent), iter(range(99)), Path.replace

    def full_disk(self, target):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", full_disk)
    with pytest.raises(OSError, match="No space"):
        pull(root.parent / folder, SECOND)
    assert snapshot(root.parent) == before


def test_ctrl_c_waits_until_the_folder_is_whole(root, monkeypatch, request):
    # A shell's background job starts with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (signal.raise_signal(signal.SIGINT), replace(*paths)))
    with pytest.raises(KeyboardInterrupt):
        pull(root, SECOND)
    assert texts(root) == SECOND


def test_the_next_pull_finishes_one_that_was_killed(root):
    (root / "SKILL.md").write_text("two")
    (root / "old/gone").unlink()
    pull(root, SECOND)
    assert texts(root) == SECOND
