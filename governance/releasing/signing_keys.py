import os
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.utils import timezone
from typing_extensions import TypedDict

from accounts.audit import audit
from common import keys
from governance.models import SigningKey
from versalist.errors import Refusal
from versalist.formats import envelopes, signing

UNAVAILABLE = f"This server has no usable signing key. Its operator must set {keys.SIGNING}."


class PublicKey(TypedDict):
    key_id: str
    public_key_pem: str
    current: bool


def _configured() -> list[Ed25519PrivateKey]:
    """The first key is the one that signs. Empty if signing is off, or any key is malformed."""
    try:
        return [signing.private_key(written) for written in keys.secret(keys.SIGNING).split(",")]
    except ValueError:
        return []


def can_sign() -> bool:
    return bool(_configured())


def sign(statement: dict[str, Any], payload_type: str) -> envelopes.Envelope:
    if not (configured := _configured()):
        raise Refusal(UNAVAILABLE, code="SIGNING_UNAVAILABLE", status=503)
    public = configured[0].public_key()
    SigningKey.objects.get_or_create(id=signing.key_id(public), defaults={"public_pem": signing.public_pem(public)})
    return signing.sign({**statement, "signed_at": timezone.now()}, payload_type, configured[0])


def public_keys() -> list[PublicKey]:
    configured = [key.public_key() for key in _configured()]
    pems = {signing.key_id(key): signing.public_pem(key) for key in configured}
    pems |= dict(SigningKey.objects.order_by("id").values_list("id", "public_pem"))
    return [
        {"key_id": key_id, "public_key_pem": pem, "current": bool(configured) and index == 0}
        for index, (key_id, pem) in enumerate(pems.items())
    ]


def rotate() -> str:
    if os.environ.get(keys.SIGNING) or not keys.file().exists():
        raise Refusal(f"This server takes its keys from the environment. Put a new one first in {keys.SIGNING}.")
    keys.add_key(keys.SIGNING, signing.new_signing_key())
    key_id = public_keys()[0]["key_id"]
    audit("signing_key.rotated", key_id, by=None, workspace_id=None)
    return key_id
