"""Short digests of plain values, for keys and file names."""

import hashlib


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
