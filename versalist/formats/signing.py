"""DSSE envelopes, signed with Ed25519."""

import base64
import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from typing import Any

import orjson
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from typing_extensions import TypedDict

from versalist.errors import Invalid

RELEASE_TYPE = "application/vnd.versalist.release+json"
AMENDMENT_TYPE = "application/vnd.versalist.amendment+json"
_PEM_BLOCK = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----")


class Signature(TypedDict):
    keyid: str
    sig: str


class Envelope(TypedDict):
    payloadType: str
    payload: str
    signatures: list[Signature]


def new_signing_key() -> str:
    return _encoded(os.urandom(32))


def private_key(written: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(base64.b64decode(written.strip(), validate=True))


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def public_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def public_keys(pem_file: bytes) -> list[Ed25519PublicKey]:
    try:
        found = [serialization.load_pem_public_key(block) for block in _PEM_BLOCK.findall(pem_file)]
    except (ValueError, UnsupportedAlgorithm):
        found = []
    if keys := [key for key in found if isinstance(key, Ed25519PublicKey)]:
        return keys
    raise Invalid("The key file holds no Ed25519 public key in PEM form.")


def sign(statement: Any, payload_type: str, key: Ed25519PrivateKey) -> Envelope:
    payload = orjson.dumps(statement, option=orjson.OPT_SORT_KEYS | orjson.OPT_UTC_Z)
    signature = key.sign(_signed_bytes(payload_type, payload))
    return {
        "payloadType": payload_type,
        "payload": _encoded(payload),
        "signatures": [{"keyid": key_id(key.public_key()), "sig": _encoded(signature)}],
    }


def verify(envelope: Any, keys: Sequence[Ed25519PublicKey]) -> tuple[Any, str]:
    """Returns the statement, and the id of the key that signed it."""
    try:
        payload = _decoded(envelope["payload"])
        message = _signed_bytes(envelope["payloadType"], payload)
        signatures = [_decoded(each["sig"]) for each in envelope["signatures"]]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise Invalid("This is not a DSSE envelope, or it is damaged.", code="NOT_VERIFIED") from None
    if envelope["payloadType"] not in (RELEASE_TYPE, AMENDMENT_TYPE):
        raise Invalid("This envelope holds neither a release nor an amendment.", code="NOT_VERIFIED")
    for key in keys:
        for signature in signatures:
            with contextlib.suppress(InvalidSignature):
                key.verify(signature, message)
                return orjson.loads(payload), key_id(key)
    raise Invalid("The package was changed, or another key signed it.", code="NOT_VERIFIED")


def _signed_bytes(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _decoded(written: str) -> bytes:
    data = base64.b64decode(written, altchars=b"-_", validate=True)
    # Base64 ignores spare bits in the last character. Require the canonical form, so that any edit fails.
    if written not in (_encoded(data), base64.urlsafe_b64encode(data).decode()):
        raise ValueError
    return data
