"""The secret of a deploy token, an API token or a share link. Only its hash is stored."""

import hashlib
import secrets


def new_secret() -> str:
    return f"knugi_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
