"""The addresses that URLs can be read from."""

import re

from django.conf import settings

from knugi.messages import Refusal
from knugi.net.urls import normalise, readable, target_of
from knugi.storage import check_address, short_address

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)
_HOST_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:[/?#]|$)")
_FILE_ENDING = re.compile(r"\.(?:xml|gz|txt|csv|tsv|xlsx|jsonl|rss|rdf|atom|zip)$", re.IGNORECASE)
_DOCUMENT = re.compile(rf"{_FILE_ENDING.pattern}|/(?:sitemap|feed|rss|atom)s?(?![a-z])")


def is_web(address: str) -> bool:
    return address.strip().lower().startswith(("http:", "https:"))


def is_path(address: str) -> bool:
    return not (is_web(address) or _SCHEME.match(address.strip()))


def names_document(url: str) -> bool:
    """Whether the address is meant to be a sitemap, a feed or a list, and not a site."""
    return bool(_DOCUMENT.search(target_of(url).partition("?")[0].lower()))


def folder_of(url: str) -> str:
    """Its path up to the last slash."""
    return target_of(url).partition("?")[0].rpartition("/")[0] + "/"


def shown(address: str) -> str:
    return readable(address) if is_web(address) else short_address(address, settings.DATA_DIR)


def with_scheme(address: str) -> str:
    """An address that starts with a host name is meant as https. `urls.csv` only has the form of one."""
    is_host = _HOST_NAME.match(address) and not _FILE_ENDING.search(address.partition("/")[0])
    return f"https://{address}" if is_host and is_path(address) else address


def check_source(address: str, *, files: bool = False, folder: str = "") -> str:
    """The form to store. Only the operator may name `files`; others reach a connection, or just its `folder`."""
    address = address.strip()
    if is_path(address) and not files:
        address = with_scheme(address)
        if is_path(address):
            raise Refusal("Enter a web address, such as https://example.com/sitemap.xml.")
    if is_web(address):
        return normalise(address)
    if not (is_path(address) or address.lower().startswith(("s3:", "sftp:"))):
        raise Refusal("The address must start with http://, https://, s3:// or sftp://.")
    return check_address(address, settings.DATA_DIR, confined=not files, folder=folder)
