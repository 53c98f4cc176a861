"""Digests and signatures, in hex."""

import hashlib
from collections.abc import Iterable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_signed(key: str, signature: str, lines: Iterable[str]) -> bool:
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    try:
        public.verify(bytes.fromhex(signature), "\n".join(lines).encode())
    except InvalidSignature:
        return False
    return True
