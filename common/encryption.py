import base64
import os
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

NONCE_BYTES = 12


class CannotDecrypt(Exception):
    pass


def new_key() -> str:
    return f"{secrets.token_hex(4)}:{base64.b64encode(os.urandom(32)).decode()}"


class Keyring:
    """AES-256-GCM keys written as `id:base64,id:base64`. The first encrypts; any may decrypt."""

    def __init__(self, keys: str) -> None:
        pairs = [entry.strip().split(":") for entry in keys.split(",")]
        self._ciphers = {key_id: AESGCM(base64.b64decode(key)) for key_id, key in pairs}
        self._current_id = pairs[0][0]

    def encrypt(self, text: str, *, bound_to: str) -> str:
        nonce = os.urandom(NONCE_BYTES)
        encrypted = self._ciphers[self._current_id].encrypt(nonce, text.encode(), bound_to.encode())
        return f"{self._current_id}:{base64.b64encode(nonce + encrypted).decode()}"

    def decrypt(self, ciphertext: str, *, bound_to: str) -> str:
        key_id, _, encoded = ciphertext.partition(":")
        raw = base64.b64decode(encoded)
        try:
            return self._ciphers[key_id].decrypt(raw[:NONCE_BYTES], raw[NONCE_BYTES:], bound_to.encode()).decode()
        except (KeyError, InvalidTag):
            raise CannotDecrypt(f"encryption key {key_id} is missing or wrong") from None
