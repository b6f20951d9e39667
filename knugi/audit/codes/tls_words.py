"""Plain words for what OpenSSL reports when it refuses a certificate or a handshake fails."""

import re

from knugi.messages import Message

_WORDS = {
    # OpenSSL cannot tell these two faults apart.
    "unable to get local issuer|unable to verify the first": Message(
        "The server does not send its intermediate certificate, or its authority is not a trusted one."
    ),
    "self.signed": Message(
        "The certificate is self-signed or from a private authority, which KNUGI_CA_BUNDLE does not name."
    ),
    "has expired": Message("The certificate has expired."),
    "not yet valid": Message("The certificate is not valid yet."),
    "(Hostname|IP address) mismatch": Message("The certificate is for another host name."),
    "HANDSHAKE_FAILURE|INSUFFICIENT_SECURITY|DH_KEY_TOO_SMALL": Message(
        "The server and Knugi share no cipher. Most often it offers only RSA key exchange, and needs ECDHE switched on."
    ),
    "UNSUPPORTED_PROTOCOL|PROTOCOL_VERSION": Message("The server offers only TLS versions older than 1.2."),
    "LEGACY_RENEGOTIATION": Message("The server lacks secure renegotiation (RFC 5746)."),
    "UNRECOGNIZED_NAME": Message("The server has no certificate for this host name."),
    "WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE": Message("The server does not speak TLS on this port."),
}


def tls_words(detail: str) -> Message:
    other = Message("The secure connection (TLS) could not be set up: %(detail)s", detail=detail)
    return next((words for pattern, words in _WORDS.items() if re.search(pattern, detail)), other)
