"""A real PgBouncer on loopback, in transaction mode and otherwise at its default settings."""

import os
import socket
import subprocess
from urllib.parse import urlsplit

from tests.support.needs import program
from tests.support.server import free_port, wait_for


class PgBouncer:
    def __init__(self, folder, database_url):
        self._folder, self._port, target = folder, free_port(), urlsplit(database_url)
        self.url = target._replace(netloc=f"{target.username}@127.0.0.1:{self._port}").geturl()
        (folder / "users.txt").write_text(f'"{target.username}" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={target.hostname} port={target.port}\n"
            f"[pgbouncer]\npool_mode = transaction\nlisten_addr = 127.0.0.1\nlisten_port = {self._port}\n"
            f"unix_socket_dir =\nauth_type = trust\nauth_file = {folder / 'users.txt'}\n"
        )
        for name in ("users.txt", "pgbouncer.ini"):
            (folder / name).chmod(0o644)

    def start(self):
        command = [program("pgbouncer", "/usr/sbin/pgbouncer"), self._folder / "pgbouncer.ini"]
        with (self._folder / "pgbouncer.log").open("a") as log:
            # It refuses to run as root.
            self._process = subprocess.Popen(command, user="nobody" if os.geteuid() == 0 else None, stderr=log)
        wait_for(self._listens)
        return self

    def _listens(self):
        assert self._process.poll() is None, (self._folder / "pgbouncer.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def kill(self):
        self._process.kill()
        self._process.wait()
