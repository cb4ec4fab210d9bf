"""What the server takes from its environment: its folder, its secrets and its database."""

import contextlib
import ipaddress
import json
import os
import re
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import dj_database_url
import platformdirs

from common import keys
from common.db.postgresql import KEPT_PLANS, MAINTENANCE, POOL
from common.encryption import Keyring, new_key
from versalist.errors import Invalid
from versalist.formats.signing import new_signing_key
from versalist.utils.private_files import write_private

SQLITE_FILE = "versalist.sqlite3"
_USUAL_PORTS = {"http": 80, "https": 443}
_SECRET_MAKERS = {keys.SESSIONS: lambda: secrets.token_urlsafe(50), keys.ENCRYPTION: new_key}

# Set by `doctor` and the backup commands, so that loading the settings creates no data folder or keys.
for_maintenance = False


def data_dir() -> Path:
    folder = os.environ.get("VERSALIST_DATA_DIR") or platformdirs.user_data_path("versalist")
    return Path(folder).expanduser().absolute()


def load_secrets(folder: Path) -> dict[str, str]:
    """From the environment, or else from a file that is made on the first start."""
    found = {name: os.environ[name] for name in _SECRET_MAKERS if os.environ.get(name)}
    file = folder / keys.FILE_NAME
    try:
        if not for_maintenance:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if len(found) < len(_SECRET_MAKERS):
            if not file.exists():
                made = {name: make() for name, make in _SECRET_MAKERS.items()}
                if for_maintenance:
                    return made | found
                write_private(file, json.dumps(made | {keys.SIGNING: new_signing_key()}), replace=False)
            found = json.loads(file.read_bytes()) | found
        Keyring(found[keys.ENCRYPTION])
    except OSError as error:
        raise Invalid(f"The data folder {folder} cannot be used: {error.strerror}. Set VERSALIST_DATA_DIR.") from None
    except (ValueError, KeyError):
        raise Invalid(f"{keys.ENCRYPTION}, or {file}, does not hold keys written as id:base64.") from None
    return found


def database(folder: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL")
    try:
        chosen: dict[str, Any] = dict(dj_database_url.parse(url)) if url else {}
    except ValueError:
        chosen = {"ENGINE": "unknown"}
    engine = chosen.setdefault("ENGINE", "django.db.backends.sqlite3")
    if engine.endswith("postgresql"):
        # For maintenance, a pool would wait out its timeout, and not say why it cannot connect.
        ours = MAINTENANCE if for_maintenance else {"pool": POOL, **KEPT_PLANS}
        chosen["OPTIONS"] = ours | chosen.get("OPTIONS", {})
        return chosen | {"ENGINE": "common.db.postgresql", "CONN_HEALTH_CHECKS": True}
    if not engine.endswith("sqlite3"):
        raise Invalid("DATABASE_URL must look like postgres://user:password@host/database.")
    options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
    return {"NAME": folder / SQLITE_FILE, **chosen, "CONN_MAX_AGE": None, "OPTIONS": options}


def public_address() -> SplitResult:
    """Normalized as a browser writes an Origin header, since the CSRF check compares the two as text."""
    try:
        url = urlsplit(os.environ.get("VERSALIST_BASE_URL") or "http://127.0.0.1:8000")
        is_bare = url.path.strip("/") + url.query + url.fragment == "" and "@" not in url.netloc
        if url.scheme in _USUAL_PORTS and url.hostname and url.port != 0 and is_bare:
            host = url.netloc.lower().removesuffix(f":{_USUAL_PORTS[url.scheme]}")
            return url._replace(netloc=host if host.isascii() else host.encode("idna").decode(), path="")
    except ValueError:
        pass
    raise Invalid("VERSALIST_BASE_URL must look like https://evals.example.com, with no path.")


def proxy(name: str) -> str:
    written = os.environ.get(name, "").strip()
    with contextlib.suppress(ValueError):
        url = urlsplit(written)
        is_bare = url.path.strip("/") + url.query + url.fragment == "" and re.fullmatch(r"[!-~]+", written)
        if not written or (url.scheme in _USUAL_PORTS and url.hostname and url.port != 0 and is_bare):
            return written
    raise Invalid(f"{name} must look like http://proxy.example.com:3128 or http://user:password@host:port.")


def networks(name: str) -> list[str]:
    try:
        return [str(ipaddress.ip_network(entry, strict=False)) for entry in listed(name)]
    except ValueError:
        raise Invalid(f"{name} must be addresses or networks such as 10.0.0.0/24, separated by commas.") from None


def token(name: str) -> str:
    written = os.environ.get(name, "")
    if written and not re.fullmatch(r"[!-~]{16,}", written):
        raise Invalid(f"{name} must be 16 or more ASCII characters, without spaces. Try `openssl rand -hex 24`.")
    return written


def one_of(name: str, choices: tuple[str, ...], default: str) -> str:
    written = os.environ.get(name, "").lower() or default
    if written not in choices:
        raise Invalid(f"{name} must be {' or '.join(choices)}.")
    return written


def listed(name: str) -> tuple[str, ...]:
    return tuple(entry.strip().lower() for entry in os.environ.get(name, "").split(",") if entry.strip())


def whole_number(name: str, default: int) -> int:
    written = os.environ.get(name, str(default))
    if not written.isdecimal() or int(written) < 1:
        raise Invalid(f"{name} must be a whole number above 0.")
    return int(written)


def is_on(name: str) -> bool:
    written = os.environ.get(name, "on").lower()
    if written not in ("on", "off", "1", "0", "true", "false"):
        raise Invalid(f"{name} must be on or off.")
    return written in ("on", "1", "true")
