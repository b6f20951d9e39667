"""Whom Knugi trusts, and why a secure connection failed."""

import ssl

from knugi.messages import Refusal
from knugi.net.fetch import Failure


def trusting(ca_bundle: str | None) -> ssl.SSLContext:
    """A context that verifies servers against this bundle, or else against the system's."""
    try:
        context = ssl.create_default_context(cafile=ca_bundle)
    except OSError:
        raise Refusal("No certificates could be read from %(path)s.", path=str(ca_bundle)) from None
    # From Python 3.13 this flag refuses certificates that browsers take, such as a CA's from `openssl req -x509`.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def tls_failure(error: OSError) -> Failure:
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure("certificate", error.verify_message)
    if isinstance(error, TimeoutError):
        return Failure("timeout", "The TLS handshake was not finished in time")
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError):
        return Failure("tls", error.reason or "TLS error")
    return Failure("no_answer", "The connection was closed during the TLS handshake")
