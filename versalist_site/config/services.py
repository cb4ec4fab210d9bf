"""The two outside services that an operator may set up: a mail server and an OpenID Connect provider."""

import hashlib
import os
from email.utils import parseaddr
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from versalist.errors import Invalid

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MAIL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
_DISCOVERY = "/.well-known/openid-configuration"


def mail_server() -> dict[str, Any]:
    """Empty if no mail server is configured."""
    if not os.environ.get("VERSALIST_SMTP_URL"):
        return {}
    url = _address("VERSALIST_SMTP_URL", tuple(_MAIL_PORTS), "smtp+starttls://user:password@host:587")
    if url.scheme == "smtp" and url.password and url.hostname not in _LOOPBACK:
        raise Invalid("VERSALIST_SMTP_URL would send its password unencrypted. Use smtp+starttls:// or smtps://.")
    sender = os.environ.get("VERSALIST_MAIL_FROM", "")
    if "@" not in parseaddr(sender)[1]:
        raise Invalid("VERSALIST_SMTP_URL needs VERSALIST_MAIL_FROM, the address that mail comes from.")
    return {
        "scheme": url.scheme,
        "host": url.hostname,
        "port": url.port or _MAIL_PORTS[url.scheme],
        "user": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "sender": sender,
    }


def single_sign_on() -> dict[str, Any]:
    """The provider's entry for allauth's `APPS` setting. Empty if none is configured."""
    names = [f"VERSALIST_OIDC_{name}" for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")]
    issuer, client_id, secret = (os.environ.get(name, "") for name in names)
    if not (issuer or client_id or secret):
        return {}
    if missing := [name for name in names if not os.environ.get(name)]:
        raise Invalid(f"Single sign-on also needs {' and '.join(missing)}.")
    url = _address(names[0], ("https", "http"), "https://id.example.com")
    # Tokens are trusted because they come straight from the provider, which only TLS can show.
    if url.scheme == "http" and url.hostname not in _LOOPBACK:
        raise Invalid(f"{names[0]} must use https.")
    issuer = issuer.removesuffix(_DISCOVERY).rstrip("/")
    return {
        # A subject id is unique only within its issuer, so a new issuer must not match the stored accounts.
        "provider_id": f"oidc-{hashlib.sha256(issuer.encode()).hexdigest()[:16]}",
        "name": os.environ.get("VERSALIST_OIDC_NAME") or "SSO",
        "client_id": client_id,
        "secret": secret,
        "settings": {"server_url": issuer + _DISCOVERY, "oauth_pkce_enabled": True},
    }


def _address(name: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    try:
        url = urlsplit(os.environ[name])
        if url.scheme in schemes and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    raise Invalid(f"{name} must look like {example}.")
