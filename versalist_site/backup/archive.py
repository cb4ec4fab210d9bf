"""A backup is one Zstandard file: a line that holds the keys, and then a dump."""

import io
import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from allauth.usersessions.models import UserSession
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone

from accounts.audit import audit
from common import keys
from common.encryption import Keyring
from corpus.models import Payload
from versalist import limits
from versalist.errors import Conflict, Invalid, Refusal
from versalist.utils.private_files import private_file
from versalist.version import VERSION
from versalist_site.backup.dumping import dump, line
from versalist_site.backup.ending_access import end_what_was_under_way, present_access, revoke_again
from versalist_site.backup.loading import Progress, holds_data, loading
from versalist_site.backup.revocations import read_revocations
from versalist_site.maintenance import encrypted_fields, installation
from versalist_site.maintenance.migration_history import applied_migrations
from versalist_site.server.in_use import require_exclusive_use

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT = 1
# A file cannot expire, so it holds no payload's text. Nor does it hold a session, whose id would open the live server.
_LEFT_OUT = frozenset(
    {
        f"{Payload._meta.db_table}.ciphertext",
        *(model._meta.db_table for model in (Session, UserSession)),
    }
)
_ROTATIONS = {keys.ENCRYPTION: "encryption_keys.rotated", keys.SIGNING: "signing_key.rotated"}


def back_up(file: Path, *, replace: bool, despite_lost_keys: bool, progress: Progress) -> dict[str, Any]:
    applied_migrations(connection)
    _check_destination(file, replace)
    rows = 0
    with dump(connection, _LEFT_OUT) as lines, private_file(file, replace=True) as raw:
        migrations = next(lines)
        # Read the keys after the snapshot has begun, so that they decrypt all of it even during a key rotation.
        secrets = _present_keys(despite_lost_keys)
        header = {"versalist_backup": FORMAT, "version": VERSION, "made_at": timezone.now()}
        packed = zstd.ZstdFile(raw, "w", options={zstd.CompressionParameter.checksum_flag: True})
        with io.BufferedWriter(packed, limits.MB) as output:
            output.write(line(header | {"keys": secrets}) + migrations)
            for heading in lines:
                output.write(heading)
                table = orjson.loads(heading)
                for done in range(0, table["rows"], 10_000):
                    progress(done, table["rows"], f"rows of {table['table']}")
                    output.writelines(islice(lines, min(10_000, table["rows"] - done)))
                rows += table["rows"]
    return {
        "file": str(file),
        "bytes": file.stat().st_size,
        "rows": rows,
        "database": installation.describe(connection),
    }


def _check_destination(file: Path, replace: bool) -> None:
    if not file.parent.is_dir():
        raise Invalid(f"There is no folder {file.parent}.")
    if file.exists() and not file.is_file():
        raise Invalid(f"{file} is not a file.")
    if file.exists() and file.stat().st_size:
        if not replace:
            raise Conflict(f"{file} exists. Choose another name, or pass --replace.")
        # Raises unless the file is a backup, so that --replace cannot overwrite the database or the keys.
        _header(file, _lines(file))


def _present_keys(despite_lost_keys: bool) -> dict[str, str]:
    secrets = {name: keys.secret(name) for name in (keys.SESSIONS, keys.ENCRYPTION, keys.SIGNING)}
    if secrets[keys.SIGNING] == "off":
        secrets[keys.SIGNING] = keys.in_file().get(keys.SIGNING, "")
    fix = "Run this with the server's own variables."
    if missing := keys.missing():
        raise Refusal(f"No backup was made: {missing[0]} is neither set nor in the data folder. {fix}", code="NO_KEYS")
    if not despite_lost_keys and (lost := encrypted_fields.unreadable(keys.keyring())):
        raise keys.KeyUnavailable(
            f"No backup was made, because {lost}. {fix} If the key is gone for good, pass --despite-lost-keys."
        )
    return {name: value for name, value in secrets.items() if value}


def restore(file: Path, *, replace: bool, progress: Progress) -> dict[str, Any]:
    lines = _lines(file)
    header = _header(file, lines)
    # The checksum is at the end, so read the whole file once to detect damage before changing anything.
    for _ in _lines(file):
        pass
    require_exclusive_use()
    if holds_data() and not replace:
        raise Conflict(
            f"There is data in {installation.describe(connection)}. Pass --replace to discard it.", code="NOT_EMPTY"
        )
    replaced = read_revocations()
    with loading(lines, "The backup", progress) as counts:
        ended = end_what_was_under_way()
        _check_environment_key(header["keys"])
        since = replaced.since_backup()
        kept_revoked = revoke_again(since)
        audit("backup.restored", "server", by=None, workspace_id=None, made_at=header["made_at"])
        overridden = _store_keys(header["keys"], {name for name, action in _ROTATIONS.items() if since.of(action)})
    return {
        "made_at": header["made_at"],
        "rows": sum(counts.values()),
        "ended_runs": ended,
        "overridden": overridden,
        "knows_revocations": bool(since.workspace_ids),
        "kept_revoked": kept_revoked,
        **present_access(),
    }


def _lines(file: Path) -> Iterator[bytes]:
    try:
        with zstd.ZstdFile(file) as packed:
            yield from io.BufferedReader(packed, limits.MB)
    except (zstd.ZstdError, EOFError):
        raise Invalid(f"{file} is damaged, cut short, or not a Versalist backup.", code="BAD_BACKUP") from None


def _header(file: Path, lines: Iterator[bytes]) -> dict[str, Any]:
    first = next(lines, b"")
    if not first.startswith(b'{"versalist_backup":'):
        raise Invalid(f"{file} is not a Versalist backup.", code="BAD_BACKUP")
    header = orjson.loads(first)
    if header["versalist_backup"] > FORMAT:
        raise Conflict(f"{file} comes from Versalist {header['version']}. Upgrade this one.", code="NEWER_VERSION")
    return header


def _check_environment_key(secrets: dict[str, str]) -> None:
    """An environment variable overrides the restored encryption key, so it must be able to decrypt the same data."""
    if os.environ.get(keys.ENCRYPTION):
        lost = encrypted_fields.unreadable(keys.keyring())
        if lost and lost != encrypted_fields.unreadable(Keyring(secrets[keys.ENCRYPTION])):
            raise keys.KeyUnavailable(
                f"Nothing was restored: with {keys.ENCRYPTION} as it is set here, {lost}. "
                "Unset it, here and for the server, to use the backup's keys."
            )


def _store_keys(secrets: dict[str, str], rotated: set[str]) -> list[str]:
    """Returns the names of the environment variables that override the backup's keys."""
    overridden = [name for name, value in secrets.items() if os.environ.get(name, "") not in ("", value)]
    if overridden or not all(os.environ.get(name) for name in secrets):
        # Keep the existing keys too: another database may need them, and later releases must still verify.
        present = keys.in_file()
        lists = {}
        for name in filter(present.get, _ROTATIONS):
            # The first key is the one in use, and one that was rotated out since must not come back.
            both = [present[name], secrets.get(name)] if name in rotated else [secrets.get(name), present[name]]
            lists[name] = ",".join(dict.fromkeys(",".join(filter(None, both)).split(",")))
        keys.store(secrets | lists)
    return overridden
