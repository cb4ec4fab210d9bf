"""What `vskill push` leaves out."""

import json
import subprocess

import pytest

from tests.support.cli import versalist
from versalist.formats.skills.folders import read_folder

NAMES = [
    "a.key",
    "keep.key",
    "notes.md",
    "out/x.txt",
    "sub/a.key",
    "sub/keep.key",
    "sub/notes.md",
    "sub/out",
    "é b.txt",
]


@pytest.fixture
def skill(tmp_path):
    folder = tmp_path / "skills" / "triage"
    for name in NAMES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")
    (folder / "SKILL.md").write_text(f"---\nname: triage\ndescription: {'x' * 1068}\n---\nSort.")
    return folder


def sent(folder):
    return sorted(file.path for file in read_folder(folder).files)


@pytest.mark.parametrize(
    ("top", "own", "inner"),
    [
        ("", "*.key\n!keep.key", ""),
        ("*.key", "!sub/", ""),
        ("*.key", "", "!keep.key"),
        ("/skills/triage/notes.md\n/a.key", "out/", ""),
        ("", "\ufeff/notes.md\r\n# a.key\r\né b.txt  \r\n", "out"),
        ("", "out/\n!out/x.txt\nsub/*\n!sub/notes.md", ""),
        ("**/sub/*.md\n!skills/", "*.k[a-z]y", ""),
        ("", "sub/**\n**/x.txt", "!a.key"),
        ("", "*/", ""),
        ("*.key", "sub/\n!sub\n!**/keep.key", ""),
        ("", "*\n!*/\n!*.md", ""),
    ],
)
def test_it_leaves_out_what_git_does(skill, tmp_path, top, own, inner):
    for folder, text in ((tmp_path, top), (skill, own), (skill / "sub", inner)):
        (folder / ".gitignore").write_bytes(text.encode())
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    untracked = ["git", "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
    listed = subprocess.check_output(untracked, cwd=skill, encoding="utf-8").split("\0")
    assert sent(skill) == sorted(set(listed) & set(NAMES)) != sorted(NAMES)


@pytest.mark.parametrize("own_list", ["git/ignore", "my-list"])
def test_the_users_own_list_and_the_clones_count_too(skill, tmp_path, monkeypatch, own_list):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    if own_list == "my-list":
        (tmp_path / ".gitconfig").write_text("[core]\nexcludesFile = ~/my-list")
    for name, text in ((own_list, "*.key"), (".git/info/exclude", "notes.md"), (".gitignore", "!keep.key")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert sent(skill) == ["keep.key", "out/x.txt", "sub/keep.key", "sub/out", "é b.txt"]
    assert read_folder(skill).skipped["notes.md"].endswith(".git/info/exclude")


@pytest.mark.parametrize("whole_folder", ["skills/", "skills/**", "*", "triage"])
def test_a_skill_in_an_ignored_folder_is_still_sent(skill, tmp_path, whole_folder):
    (tmp_path / ".gitignore").write_text(f"*.key\n{whole_folder}")
    assert sent(skill) == sorted(name for name in NAMES if not name.endswith(".key"))


@pytest.mark.once
def test_a_push_says_what_it_left_out_and_takes_a_long_description(skill, account):
    (skill / ".gitignore").write_text("*.key\nsub/\n")
    variables = {"VERSALIST_BASE_URL": account.server.url, "VERSALIST_API_KEY": account.key}
    pushed = versalist("skill", "push", "--json", cwd=skill, **variables)
    assert "Left out a.key (named in .gitignore)." in pushed.stderr
    files = account.get(f"/api/skills/registry/{json.loads(pushed.stdout)['id']}/versions/1/files")["items"]
    assert sorted(each["path"] for each in files) == ["notes.md", "out/x.txt", "é b.txt"]
