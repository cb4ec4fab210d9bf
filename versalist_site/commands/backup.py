"""The `admin` commands `backup`, `restore` and `move-to-postgresql`."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from versalist.client.cli.output import add_json_flag, report
from versalist.client.cli.progress import show_count, show_progress


def add_commands(actions: Any) -> None:
    backup = actions.add_parser("backup", help="Copy the database and keys, without payloads, also while serving")
    backup.add_argument("file", metavar="FILE", type=Path)
    backup.add_argument("--replace", action="store_true", help="write over an earlier backup")
    backup.add_argument("--despite-lost-keys", action="store_true", help="even if the keys do not open what is stored")
    backup.set_defaults(handler=back_up)

    restoring = actions.add_parser("restore", help="Load a backup, with the server stopped")
    restoring.add_argument("file", metavar="FILE", type=Path)
    restoring.add_argument("--replace", action="store_true", help="discard the data that is there now")
    restoring.set_defaults(handler=restore)

    moving = actions.add_parser("move-to-postgresql", help="Move from SQLite to the database that DATABASE_URL names")
    moving.add_argument("--from", dest="file", metavar="FILE", type=Path, help="default: the data folder's database")
    moving.set_defaults(handler=move)

    for parser in (backup, restoring, moving):
        add_json_flag(parser)


@contextmanager
def _maintenance_command() -> Iterator[None]:
    from versalist_site.maintenance.installation import errors_as_refusals, start_maintenance

    start_maintenance()
    try:
        with errors_as_refusals():
            yield
    finally:
        show_progress("")


def back_up(options: argparse.Namespace) -> None:
    with _maintenance_command():
        from versalist_site.backup import archive

        made = archive.back_up(
            options.file, replace=options.replace, despite_lost_keys=options.despite_lost_keys, progress=show_count
        )
    words = "Copied {rows:,} rows from {database} to {file}.\nIt holds the server's keys, so guard it as you do those."
    report(made, words.format_map(made), as_json=options.json)


def restore(options: argparse.Namespace) -> None:
    with _maintenance_command():
        from versalist_site.backup import archive

        done = archive.restore(options.file, replace=options.replace, progress=show_count)
    lines = [f"Restored {done['rows']:,} rows, as they were at {done['made_at'][:19].replace('T', ' ')} UTC."]
    lines.append(f"Every session has ended. Runs that were under way, and do not resume: {done['ended_runs']:,}.")
    lines += _section("Revoked since the backup", done["kept_revoked"])
    lines += _section("Members", ["{email}: {role} of {workspace}".format_map(each) for each in done["members"]])
    lines += _section(
        "API keys", ["{prefix}… {name}: {email} in {workspace}".format_map(each) for each in done["api_keys"]]
    )
    lines += _section("Companies that need `versalist admin set-role` to get an admin", done["companies_without_admin"])
    if not done["knows_revocations"]:
        lines.append(
            "\nNo database of this installation was replaced, so nothing says what was revoked since the backup."
        )
        lines.append(
            "Check these lists before you start the server. `versalist admin disable-user` ends an account's keys."
        )
    lines += [f"{name} is set, and will be used in place of the backup's." for name in done["overridden"]]
    report(done, "\n".join(lines), as_json=options.json)


def _section(heading: str, items: list[str]) -> list[str]:
    return [f"\n{heading}:", *(f"  {item}" for item in items)] if items else []


def move(options: argparse.Namespace) -> None:
    with _maintenance_command():
        from versalist_site.backup.moving import move_to_postgresql
        from versalist_site.config.environment import SQLITE_FILE, data_dir

        done = move_to_postgresql(options.file or data_dir() / SQLITE_FILE, progress=show_count)
    words = (
        "Moved {rows:,} rows, and every table's count matches. Keep DATABASE_URL set from now on.\n"
        "Delete {old_file} once you are content. Its payloads are erased."
    )
    report(done, words.format_map(done), as_json=options.json)
