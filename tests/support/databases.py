"""Databases for real servers: on the PostgreSQL that TEST_DATABASE_URL names, or else SQLite."""

import os
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psycopg

from tests.support.cli import clean_environment
from tests.support.needs import ROOT

ON_POSTGRESQL = bool(os.environ.get("TEST_DATABASE_URL"))
# Set by conftest.py while a test without the `database` marker runs.
unmarked_test = None


def require_marker():
    assert not unmarked_test, f"{unmarked_test} uses a database. Mark it `database`, or CI never runs it on PostgreSQL."


@contextmanager
def scratch_database(kept_as=None, template=None):
    """Gives a server's variables for a new database. One that is kept under a name is made once, and never dropped."""
    require_marker()
    if not ON_POSTGRESQL:
        yield {}
        return
    url, name = os.environ["TEST_DATABASE_URL"], kept_as or f"scratch_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as maintenance, suppress(psycopg.errors.DuplicateDatabase):
        maintenance.execute(f"CREATE DATABASE {name} TEMPLATE {template or 'template1'}")
    try:
        yield {"DATABASE_URL": urlsplit(url)._replace(path=f"/{name}").geturl()}
    finally:
        if not kept_as:
            with psycopg.connect(url, autocommit=True) as maintenance:
                maintenance.execute(f"DROP DATABASE {name} WITH (FORCE)")


class MigratedDatabase:
    """An empty database with its tables. Copying it saves each server two seconds of migrations."""

    def __init__(self, home, variables):
        self._folder, self._name = home / "data", urlsplit(variables.get("DATABASE_URL", "")).path[1:]
        environment = clean_environment(home, VERSALIST_DATA_DIR=str(self._folder), **variables)
        # The tests' own settings, which pytest leaves in the environment, name another database.
        environment["DJANGO_SETTINGS_MODULE"] = "versalist_site.settings"
        subprocess.run([sys.executable, ROOT / "manage.py", "migrate", "--verbosity=0"], env=environment, check=True)

    @contextmanager
    def copy(self, home):
        """Gives the variables for a server in `home`."""
        if not ON_POSTGRESQL:
            (home / "data").mkdir(mode=0o700)
            for file in self._folder.glob("versalist.sqlite3*"):
                shutil.copy(file, home / "data")
        with scratch_database(template=self._name) as variables:
            yield variables
