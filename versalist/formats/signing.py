"""Signs DSSE envelopes with Ed25519, on the server."""

import base64
import os
from typing import Any

import orjson
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from versalist.formats.envelopes import Envelope, id_of_key, signed_bytes


def new_signing_key() -> str:
    return _encoded(os.urandom(32))


def private_key(written: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(base64.b64decode(written.strip(), validate=True))


def key_id(key: Ed25519PublicKey) -> str:
    return id_of_key(key.public_bytes_raw())


def public_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def sign(statement: Any, payload_type: str, key: Ed25519PrivateKey) -> Envelope:
    payload = orjson.dumps(statement, option=orjson.OPT_SORT_KEYS | orjson.OPT_UTC_Z)
    signature = key.sign(signed_bytes(payload_type, payload))
    return {
        "payloadType": payload_type,
        "payload": _encoded(payload),
        "signatures": [{"keyid": key_id(key.public_key()), "sig": _encoded(signature)}],
    }


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
