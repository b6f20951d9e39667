"""Words for verdicts, causes of failure, TLS errors, forms of values and the fields of changes."""

import re

from knugi.audit.changes import FORM, HREFLANG, LOADS, WATCH
from knugi.extract.facts import HEADER, LINK_TAG, META
from knugi.messages import Message

# Advice that several codes give to a reader who has no console.
CORRECT_THE_SITEMAP = Message(
    "Correct the sitemap or list, so that it can be read and names every page at its public address."
)
RESTORE_IN_TEMPLATE = Message("Unless it was removed on purpose, restore it in the page’s template.")

VERDICTS = {
    "indexable": Message("Indexable"),
    "blocked": Message("Blocked by robots.txt"),
    "unreachable": Message("Unreachable"),
    "http_error": Message("Error status"),
    "wrong_page": Message("Not the page"),
    "redirect": Message("Redirects"),
    "noindex": Message("Noindex"),
    "canonical_elsewhere": Message("Canonical elsewhere"),
    "unknown": Message("Not read"),
}

CAUSES = {
    "dns": Message("The host name was not found in DNS."),
    "refused": Message("The server refused the connection."),
    "tls": Message("The secure connection (TLS) could not be set up."),
    "certificate": Message("The certificate has expired, is for another name, or is not trusted."),
    "timeout": Message("The server did not finish answering in time."),
    "no_answer": Message("The connection ended without an answer."),
    "cut_short": Message("The answer broke off before its end."),
    "redirect_loop": Message("The redirects go round in a loop, or there are more than 10."),
    "bad_redirect": Message("A redirect points to something that is not a web address."),
    "bad_answer": Message("The answer is not valid HTTP, or its compression is damaged."),
    "too_large": Message("The page is larger than 15 MB."),
    "address_blocked": Message("The address is private or reserved, and is not in KNUGI_ALLOW_NETWORKS."),
    "proxy": Message("Knugi’s proxy cannot be used."),
    "proxy_denied": Message("Knugi may not reach this address through its proxy."),
    "proxy_gateway": Message("Knugi’s proxy could not reach the server."),
    "crashed": Message("Knugi failed while it was reading this page."),
}

# The same in a word or two, for a title.
SHORT_CAUSES = {
    "dns": Message("host not found"),
    "refused": Message("connection refused"),
    "tls": Message("TLS failure"),
    "certificate": Message("invalid certificate"),
    "timeout": Message("timed out"),
    "no_answer": Message("no answer"),
    "cut_short": Message("answer cut short"),
    "redirect_loop": Message("redirect loop"),
    "bad_redirect": Message("invalid redirect"),
    "bad_answer": Message("invalid answer"),
    "too_large": Message("too large"),
    "address_blocked": Message("private address"),
    "proxy_gateway": Message("server not reached"),
}

FORMS = {
    "price": Message("It must be a number such as 1200 or 12.50, with no commas or currency sign."),
    "rating": Message(
        "It must be a fraction, a percentage, or a number from worstRating to bestRating (by default 1 to 5)."
    ),
    "count": Message("It must be a whole number."),
    "date": Message("It must be an ISO 8601 date such as 2030-04-01 or 2030-04-01T19:00+09:00."),
    "currency": Message("It must be a three-letter currency code such as JPY."),
    "availability": Message("It must be one of schema.org’s values, such as https://schema.org/InStock."),
    "positive": Message("It must be above 0. Leave the rating out until there is one."),
    "author": Message("It must be shorter than 100 characters."),
    "summary": Message("It must be 50 to 5,000 characters long."),
}

FIELDS = {
    "status": Message("Status"),
    "redirect": Message("Redirect target"),
    "final_status": Message("Status of the redirect target"),
    "robots_txt": Message("robots.txt for Googlebot"),
    "title": Message("Title"),
    "description": Message("Description"),
    "h1": Message("Main heading (h1)"),
    "text": Message("Page text"),
    "canonical": Message("Canonical"),
    "robots": Message("Robots rules"),
    "refresh": Message("Refresh target"),
    "host": Message("Host name in its addresses"),
    "tags": Message("Analytics tags"),
    "script_error": Message("Script error"),
    FORM: Message("Form"),
    LOADS: Message("Outside host that it loads from"),
    "source": Message("Listing in the source"),
    "discovery": Message("Discovery"),
}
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


def verdict_words(verdict: str) -> Message:
    return VERDICTS.get(verdict, VERDICTS["unknown"])


def cause_words(cause: str, detail: str = "") -> Message:
    if cause in ("tls", "certificate") and detail:
        return tls_words(detail)
    return CAUSES.get(cause) or Message("The request failed.")


def field_words(field: str) -> Message:
    if field.startswith(WATCH):
        return Message("Watched field “%(name)s”", name=field.removeprefix(WATCH))
    if field.startswith(HREFLANG):
        return Message("hreflang “%(code)s”", code=field.removeprefix(HREFLANG))
    if field.startswith(META):
        return Message("Meta tag “%(name)s”", name=field.removeprefix(META))
    if field.startswith(LINK_TAG):
        return Message("Link tag “%(name)s”", name=field.removeprefix(LINK_TAG))
    if field.startswith(HEADER):
        return Message("Header “%(name)s”", name=field.removeprefix(HEADER))
    return FIELDS.get(field) or Message("Structured data %(path)s", path=field)


def tls_words(detail: str) -> Message:
    other = Message("The secure connection (TLS) could not be set up: %(detail)s", detail=detail)
    return next((words for pattern, words in _WORDS.items() if re.search(pattern, detail)), other)
