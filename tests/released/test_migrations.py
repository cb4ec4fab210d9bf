"""A released migration stays, and does what it did: databases have run it, and restoring a backup runs it again."""

import json

import pytest

from tests.released.migration_digests import RECORDED, digests, project_migrations

# From the oldest release that has each.
RELEASED = {
    name: recorded
    for file in sorted(RECORDED.glob("*.json"), reverse=True)
    for name, recorded in json.loads(file.read_text()).items()
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_migration_does_what_it_did(name):
    migrations = project_migrations()
    assert name in migrations, "Put it back. Databases have recorded it by this name."
    assert digests(migrations[name]) == RELEASED[name], "Undo the change, and make it in a new migration."


def test_no_released_migration_is_squashed():
    replaced = {".".join(each) for migration in project_migrations().values() for each in migration.replaces}
    assert RELEASED and replaced.isdisjoint(RELEASED)
