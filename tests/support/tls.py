"""HTTPS for the test sites."""

import ssl


def server_context(authority, name="127.0.0.1", **dates):
    """`authority` is a `trustme.CA`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name, **dates).configure_cert(context)
    return context
