import argparse
import getpass
import os
import sys

from versalist.client.cli.output import add_json_flag, report
from versalist.client.remote.client import Client
from versalist.client.remote.login import configured_server, login_file, save_login
from versalist.errors import Unauthenticated


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The key is read from VERSALIST_API_KEY, or else asked for (or read from standard input)."
    parser.add_argument("--server", metavar="URL", help="default: VERSALIST_BASE_URL, or http://127.0.0.1:8000")
    add_json_flag(parser)
    parser.set_defaults(handler=login)


def login(options: argparse.Namespace) -> None:
    server = (options.server or configured_server()).rstrip("/")
    api_key = (os.environ.get("VERSALIST_API_KEY") or _ask_for_key(server)).strip()
    if not api_key:
        raise Unauthenticated(f"No API key was given. Make one at {server}/profile/api-keys.")
    me = Client(server, api_key).get("/api/v1/me")
    save_login(server, api_key)
    text = f"Signed in to {server} as {me['email']}, in {me['workspace']['name']}. Saved to {login_file()}."
    report({"server": server, **me}, text, as_json=options.json)


def _ask_for_key(server: str) -> str:
    if sys.stdin.isatty():
        return getpass.getpass(f"API key (from {server}/profile/api-keys): ")
    return sys.stdin.readline()
