"""Unpack a document, tell its format from its content, and hand it to that format's reader."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from w3lib.encoding import html_body_declared_encoding, html_to_unicode

from knugi.messages import Refusal
from knugi.sources.formats.archives import archive_tables, read_archive
from knugi.sources.formats.columns import Table
from knugi.sources.formats.encodings import decode
from knugi.sources.formats.entries import Entry, check_count, check_size
from knugi.sources.formats.json_lines import is_json, read_json_lines
from knugi.sources.formats.sitemaps import is_markup, read_markup
from knugi.sources.formats.tables import read_tables
from knugi.sources.formats.text import checked_text, text_table

GZIP, ZIP, OLD_OFFICE = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Document:
    """Yields its pages, child sitemaps and bad rows, in order and with any repeats.

    A `Refusal` raised after the first entry means that the reading is partial. A sound document that lists nothing
    yields nothing.
    """

    entries: Iterator[Entry]
    whole: bool
    root: str = ""  # the root element of a sitemap or a feed
    encoding: str = ""  # the codec of a list that has other characters than ASCII

    @property
    def is_feed(self) -> bool:
        return self.root in ("rss", "rdf", "feed")

    def __iter__(self) -> Iterator[Entry]:
        for count, entry in enumerate(self.entries, 1):
            check_count(count)
            yield entry
        if not self.whole:
            raise Refusal("The gzip file is cut short, so only its first part was read.")


def read_document(
    data: bytes, *, column: str | None = None, base: str | None = None, content_type: str = "", encoding: str = ""
) -> Document:
    """`column` is a header, a letter or a number from 1, and `base` is the document's own address.

    `content_type` is what it is said to be, which only settles what its content leaves open. An `encoding`, as
    `check_encoding` returns it, counts for more than any that is declared.
    """
    data, whole = unpack(data)
    if data.startswith(ZIP):
        return Document(read_archive(data, column, base, encoding), whole)
    # A file's own declaration is more often right than a server's default.
    served = None if html_body_declared_encoding(data) else content_type
    _, text = html_to_unicode(f"text/xml; charset={encoding}" if encoding else served, data)
    if is_markup(text):
        root, entries = read_markup(text, base)
        return Document(entries, whole, root)
    codec, text = decode(data if whole else _whole_lines(data), encoding)
    if is_json(text := checked_text(text)):
        entries = read_json_lines(text, column)
    else:
        table = text_table("", text, column, is_csv=content_type.startswith("text/csv"))
        entries = read_tables([table], column, base)
    return Document(entries, whole, encoding="" if text.isascii() else codec)


@contextmanager
def open_tables(data: bytes, encoding: str, table_of: Callable[[str, str], Table]) -> Iterator[list[Table]]:
    """A file's sheets or texts, as `archive_tables` gives them, whether or not it is an archive."""
    data, whole = unpack(data)
    if not whole:
        raise Refusal("The gzip file is damaged.")
    if data.startswith(ZIP):
        with archive_tables(data, encoding, table_of) as tables:
            yield tables
    else:
        yield [table_of("", checked_text(decode(data, encoding)[1]))]


def unpack(data: bytes) -> tuple[bytes, bool]:
    """The content without any gzip around it, and whether it is whole."""
    check_size(len(data))
    whole = True
    for _ in range(2):  # Servers compress .gz files once more.
        if data.startswith(GZIP):
            data, complete = _gunzip(data)
            whole &= complete
    if not data:
        raise Refusal("The file is empty.")
    if data.startswith(OLD_OFFICE):
        raise Refusal("This is an old .xls file or has a password. Save it as .xlsx or CSV, without a password.")
    return data, whole


def _gunzip(data: bytes) -> tuple[bytes, bool]:
    """The content, and whether its end was reached."""
    content = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while chunk := file.read1(2**16):
                content.write(chunk)
                check_size(content.tell())
    except EOFError:
        return content.getvalue(), False
    except (gzip.BadGzipFile, zlib.error) as error:
        # Caching plug-ins print a comment after the compressed stream, which has passed its checksum by then.
        if not str(error).startswith("Not a gzipped file"):
            raise Refusal("The gzip file is damaged.") from error
    return content.getvalue(), True


def _whole_lines(data: bytes) -> bytes:
    """Drop a half line: the start of a URL is a different URL. The NUL is the rest of a UTF-16 line end."""
    match = re.match(rb"(?s).*[\r\n]\0?", data)
    return match[0] if match else b""
