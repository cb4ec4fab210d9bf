"""DSSE envelopes: what `signing.py` and `verifying.py` agree on."""

import hashlib

from typing_extensions import TypedDict

RELEASE_TYPE = "application/vnd.versalist.release+json"
AMENDMENT_TYPE = "application/vnd.versalist.amendment+json"


class Signature(TypedDict):
    keyid: str
    sig: str


class Envelope(TypedDict):
    payloadType: str
    payload: str
    signatures: list[Signature]


def id_of_key(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:16]


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
