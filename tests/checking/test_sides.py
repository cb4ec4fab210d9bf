"""The baseline runs the baseline's code, and a side is described as it is."""

import json
import shlex
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.checking.conftest import Project
from versalist.client.checking.repository import Repository
from versalist.client.checking.scratch import remove_abandoned, scratch_folder
from versalist.client.checking.sides import Checkout, against
from versalist.client.runner.agents import agent_environment
from versalist.client.runner.choosing import AgentChoice
from versalist.errors import Invalid

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.fixture
def both(project, monkeypatch):
    """What a command prints on each side."""

    def run(command, folder="."):
        monkeypatch.chdir(project.root / folder)
        repository = Repository.around(Path.cwd())
        sides = against("HEAD~1", AgentChoice(command=command), Checkout(repository, []), [])
        with scratch_folder(repository) as scratch:
            # Another check that starts meanwhile leaves this one alone.
            choices = sides.ready(scratch, print).values()
            remove_abandoned(repository)
            options = {"shell": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            ended = [
                subprocess.run(c.command, cwd=c.folder, env=agent_environment(c.variables), **options) for c in choices
            ]
        assert project.worktrees == 0
        return [each.stdout.strip() for each in ended]

    return run


def test_paths_into_the_checkout_lead_to_the_worktree(project, both, tmp_path, monkeypatch):
    project.commit({"bot/say": "old", ".gitignore": ".env\ndist/", "bot/.env": "key", "bot/dist/say": "built"})
    project.commit({"bot/say": "new"})
    (tmp_path / "alias").symlink_to(project.root)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PROMPT", str(project.root / "bot/say"))
    whole = str(project.root / "bot/say")
    paths = ["say", shlex.quote(whole), whole.replace(" ", "\\ "), f"{tmp_path}/alias/bot/say", "~/alias/bot/say"]
    assert both(f'cat {" ".join(paths)} "$PROMPT" "$PWD/say" .env', "bot") == ["old" * 7 + "key", "new" * 7 + "key"]
    old, new = both("cat dist/say", "bot")
    assert "No such file" in old and new == "built"


@pytest.mark.parametrize("install", ["path", "pth", "finder", "copy"])
def test_an_install_of_the_project_gives_the_baseline_its_own_code(project, both, monkeypatch, install):
    project.commit(
        {"src/bot/__init__.py": "from .core import WORD", "src/bot/core.py": "WORD = 'old'", ".gitignore": ".venv"}
    )
    project.commit({"src/bot/core.py": "WORD = 'new'", "src/bot/added.py": ""})
    environment, source = project.root / ".venv", project.root / "src"
    venv.create(environment, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment})).relative_to(project.root)
    files = {
        "pth": {"bot.pth": str(source)},
        "finder": {
            "bot.pth": "import finder",
            "finder.py": f"""
                import sys, importlib.util as util
                class Finder:
                    def find_spec(name, path=None, target=None):
                        return util.spec_from_file_location(name, "{source}/bot/__init__.py") if name == "bot" else None
                sys.meta_path.append(Finder)
            """,
        },
        "copy": {
            "bot/__init__.py": "WORD = 'new'",
            "bot/added.py": "",
            "bot-1.dist-info/RECORD": "bot/__init__.py,,\n",
            "bot-1.dist-info/direct_url.json": json.dumps({"url": project.root.as_uri(), "dir_info": {}}),
        },
    }.get(install, {})
    project.write({packages / name: text for name, text in (files | {"library.py": ""}).items()})
    monkeypatch.setenv("PYTHONPATH", str(source) if install == "path" else "")
    old, new = both(".venv/bin/python -uc 'import library, bot; print(bot.WORD); import bot.added'")
    assert old.startswith("old\n") and "No module named 'bot.added'" in old and new == "new"
    assert (environment / "pyvenv.cfg").exists()


def test_a_workspaces_own_package_in_node_modules_is_the_baselines(project, both):
    project.commit({"core/say": "old", ".gitignore": "node_modules", "node_modules/library/say": "shared "})
    project.commit({"core/say": "new"})
    (project.root / "node_modules/@us").mkdir()
    (project.root / "node_modules/@us/core").symlink_to("../../core")
    assert both("cat node_modules/library/say node_modules/@us/core/say") == ["shared old", "shared new"]


def test_a_submodule_is_at_the_baselines_commit(project, both, tmp_path):
    prompts = Project(tmp_path / "prompts")
    old, new = prompts.commit({"say": "old"}), prompts.commit({"say": "new"})
    project.git("submodule", "-q", "add", str(prompts.root), "prompts")
    for commit in (old, new):
        project.git("-C", "prompts", "checkout", "-q", commit)
        project.commit({})
    assert both("cat prompts/say") == ["old", "new"]
    assert project.git("status", "--porcelain") == ""


def test_a_missing_commit_says_how_to_fetch_it(project, tmp_path):
    project.commit({"a": "1"})
    project.git("branch", "other")
    project.commit({"a": "2"})
    project.git("clone", "-q", "--depth=1", "--no-single-branch", project.root.as_uri(), str(tmp_path / "clone"))
    for reference, advice in (
        ("HEAD~1", "fetch-depth: 0"),
        ("other", "give --against origin/other"),
        ("--all", "no commit"),
    ):
        with pytest.raises(Invalid, match=advice):
            Repository(tmp_path / "clone").require(reference)


def test_uncommitted_changes_have_the_tree_that_committing_them_gives(project):
    project.commit({"kept": "1", "gone": "2", "moved": "3", "becomes-folder": ""})
    project.write({"check.md": "ours", "__pycache__/a.pyc": ""})
    checkout = Checkout(Repository(project.root), [project.root / "check.md"])
    assert checkout.files.changes == {} and checkout.change() is None
    project.git("rm", "-q", "gone", "becomes-folder")
    project.git("mv", "moved", "moved é")
    project.write({"kept": "changed", "new/file": "4", "becomes-folder/file": ""})
    assert "“kept”" in checkout.change()
    objects = project.git("count-objects")
    tree = Checkout(Repository(project.root), [project.root / "check.md"]).files.tree
    assert project.git("count-objects") == objects
    project.git("add", "-A", "--", ":(exclude)check.md", ":(exclude)__pycache__")
    assert tree == project.git("write-tree")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_overlooks_is_an_uncommitted_change(project, flag):
    project.commit({"agent.py": "broken", "elsewhere": ""})
    project.git("update-index", flag, "agent.py")
    # As a sparse checkout leaves it.
    project.git("update-index", "--skip-worktree", "elsewhere")
    (project.root / "elsewhere").unlink()
    committed = Checkout(Repository(project.root), [])
    project.write({"agent.py": "mended"})
    edited = Checkout(Repository(project.root), [])
    assert (committed.files.changes, edited.files.changes) == ({}, {"agent.py": False})
    assert edited.files.tree != committed.files.tree and "“agent.py”" in committed.change()
    assert project.git("status", "--porcelain") == ""


def test_outside_git_there_is_no_repository(project, tmp_path):
    project.commit({".gitignore": "ignored/", "ignored/agent.py": ""})
    assert Repository.around(project.root / "ignored") is Repository.around(tmp_path) is None
