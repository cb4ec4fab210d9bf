"""A throwaway PostgreSQL at its default settings, which its user may stop and start.

As a program, it runs a command with TEST_DATABASE_URL naming one. POSTGRESQL_SETTINGS may hold name=value pairs.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.server import free_port

# PostgreSQL refuses to run as root.
_OWNER = "postgres" if os.geteuid() == 0 else None


def _program(name):
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return installed[-1] if installed else name


class Cluster:
    def __init__(self, folder, log, settings=()):
        self._options = "".join(f" -c {setting}" for setting in settings)
        self.folder, self.log, self.port = folder, log, free_port()
        self.url = f"postgres://versalist@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.folder.mkdir(mode=0o700)
        self.log.touch()
        for path in (self.folder, self.log) if _OWNER else ():
            shutil.chown(path, _OWNER)
        self._run("initdb", "-U", "versalist", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if self.is_running:
            self.stop("immediate")

    def _run(self, name, *arguments, check=True):
        command = [_program(name), "-D", self.folder, *arguments]
        return subprocess.run(command, user=_OWNER, cwd="/", stdout=subprocess.DEVNULL, check=check).returncode

    def start(self):
        self._run("pg_ctl", "-w", "-l", self.log, "-o", f"-h 127.0.0.1 -p {self.port} -k ''{self._options}", "start")

    def stop(self, mode):
        self._run("pg_ctl", "-w", "-m", mode, "stop")

    @property
    def is_running(self):
        return self._run("pg_ctl", "status", check=False) == 0

    @property
    def pid(self):
        return int((self.folder / "postmaster.pid").read_text().split()[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        settings = ["max_connections=300", *os.environ.get("POSTGRESQL_SETTINGS", "").split()]
        with Cluster(folder / "data", folder / "log", settings) as cluster:
            sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": cluster.url}))
