"""The server and the key that `versalist login` saves."""

import json
import os
from pathlib import Path

import platformdirs

from versalist.errors import Invalid
from versalist.utils.private_files import write_private

DEFAULT_SERVER = "http://127.0.0.1:8000"


def login_file() -> Path:
    return platformdirs.user_config_path("versalist") / "login.json"


def save_login(server: str, api_key: str) -> None:
    write_private(login_file(), json.dumps({"server": server, "api_key": api_key}), replace=True)


def saved_login() -> dict[str, str]:
    try:
        return json.loads(login_file().read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        raise Invalid(f"{login_file()} is damaged. Delete it and run `versalist login`.") from None


def configured_key() -> str:
    """Empty if there is none. A saved key goes only to the server that it was saved for."""
    saved = saved_login()
    is_for_it = saved.get("server") == configured_server()
    return os.environ.get("VERSALIST_API_KEY") or (saved["api_key"] if is_for_it else "")


def configured_server() -> str:
    return (os.environ.get("VERSALIST_BASE_URL") or saved_login().get("server") or DEFAULT_SERVER).rstrip("/")
