import json
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.cli import clean_environment


class Project:
    """A scratch git repository."""

    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        settings = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "protocol.file.allow=always"]
        return subprocess.check_output(["git", *settings, *arguments], cwd=self.root, text=True).strip()

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(dedent(text))

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    @property
    def worktrees(self):
        return len(self.git("worktree", "list").splitlines()) - 1


class Checker:
    """Runs the real `versalist check`, with a home and a temporary folder of its own."""

    def __init__(self, account, project, home):
        self.project, self.home, self.temporary = project, home, home / "tmp"
        self.temporary.mkdir(parents=True)
        own = {"VERSALIST_BASE_URL": account.server.url, "VERSALIST_API_KEY": account.key}
        inherited = clean_environment(home, TMPDIR=str(self.temporary), **own)
        self.variables = {name: value for name, value in inherited.items() if not name.startswith("GITHUB_")}

    def start(self, challenge, *options):
        command = [sys.executable, "-m", "versalist", "check", challenge["slug"], "--agent", "bot", "--json", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.project.root, env=self.variables, **pipes)

    def finish(self, process):
        """Returns the exit code, the result and stderr."""
        printed, told = process.communicate(timeout=120)
        assert printed, told
        assert (self.project.worktrees, list(self.temporary.iterdir())) == (0, [])
        return process.returncode, json.loads(printed), told

    def __call__(self, challenge, *options):
        return self.finish(self.start(challenge, *options))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def check(account, project, tmp_path):
    return Checker(account, project, tmp_path / "home")
