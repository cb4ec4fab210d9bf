"""Finds the commands of the full distribution, `versalist`, which `versalist-client` only lists."""

import argparse
import base64
import hashlib
from importlib.metadata import Distribution, EntryPoint, PackagePath, distributions, entry_points

from versalist.extras import NotInstalled

_INSTALL = "`pip install .` in a checkout of Versalist, or pip install its git URL without #subdirectory=client"


def configure(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    try:
        command = _entry_point(arguments[0])
    except NotInstalled as refusal:
        if {"-h", "--help"}.isdisjoint(arguments):
            raise
        parser.epilog = refusal.message
        parser.print_help()
        parser.exit()
    command.load().configure(parser)


def _entry_point(name: str) -> EntryPoint:
    found = entry_points(group="versalist.commands", name=name)
    if not found:
        raise NotInstalled(
            f"`versalist {name}` needs the server, which versalist-client leaves out. "
            f"To get it, run `pip uninstall versalist-client`, then {_INSTALL}. "
            "To use a server that runs elsewhere, run `versalist login`.",
        )
    if any(distributions(name="versalist-client")) and not _is_whole(found[name].dist):
        raise NotInstalled(
            "versalist-client, of another commit, was installed over the server, which already holds the client. "
            f"Your data is untouched. Run `pip uninstall versalist-client versalist`, then {_INSTALL}.",
        )
    return found[name]


def _is_whole(server: Distribution | None) -> bool:
    """Both distributions write the package `versalist`, and the server must not run on another commit's."""
    return all(_is_as_installed(file) for file in (server and server.files) or () if file.parts[0] == "versalist")


def _is_as_installed(file: PackagePath) -> bool:
    if file.hash is None:
        return True
    try:
        digest = hashlib.new(file.hash.mode, file.read_binary()).digest()
    except OSError:
        return False
    return base64.urlsafe_b64encode(digest).decode().rstrip("=") == file.hash.value
