"""Encrypting what a form must keep for a while, but nobody may read."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def cipher(purpose: str) -> Fernet:
    """Its key follows from `purpose` and the installation's secret key."""
    return Fernet(urlsafe_b64encode(salted_hmac(__name__, purpose, algorithm="sha256").digest()))
