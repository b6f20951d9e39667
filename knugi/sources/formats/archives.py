"""Zip files: an xlsx workbook, or the bundle of CSV files that Search Console exports."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from xml.parsers.expat import ExpatError
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from knugi.messages import Refusal
from knugi.sources.formats.columns import Table
from knugi.sources.formats.encodings import decode
from knugi.sources.formats.entries import Entry, check_size
from knugi.sources.formats.tables import read_tables
from knugi.sources.formats.text import checked_text, text_table
from knugi.sources.formats.workbook import MAX_SHEETS, workbook_tables

DAMAGE = (BadZipFile, zlib.error, EOFError, ExpatError, LookupError, ValueError, NotImplementedError)
ENCRYPTED = 0x1


def read_archive(data: bytes, column: str | None, base: str | None, encoding: str) -> Iterator[Entry]:
    def table_of(name: str, text: str) -> Table:
        return text_table(name, text, column, is_csv=name.lower().endswith(".csv"))

    with archive_tables(data, encoding, table_of) as tables:
        yield from read_tables(tables, column, base)


@contextmanager
def archive_tables(data: bytes, encoding: str, table_of: Callable[[str, str], Table]) -> Iterator[list[Table]]:
    """Its sheets, or else its text files, which `table_of` is given by name and text. Read them inside the block."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
            if any(
                part.flag_bits & ENCRYPTED or part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in parts
            ):
                raise Refusal("The zip file has a password or an unusual compression. Unpack it first.")
            # The stated sizes can be trusted: zipfile never returns more than they say.
            check_size(sum(part.file_size for part in parts if not part.filename.startswith("xl/media/")))
            is_office = any(part.filename.lower() in ("_rels/.rels", "_rels\\.rels") for part in parts)
            tables = workbook_tables(archive) if is_office else _text_tables(archive, encoding, table_of)
            if not tables:
                raise Refusal("This kind of document cannot be read. Save it as .xlsx or CSV.")
            yield tables
    except DAMAGE as error:
        raise Refusal("The xlsx or zip file is damaged or cut short.") from error


def _text_tables(archive: ZipFile, encoding: str, table_of: Callable[[str, str], Table]) -> list[Table]:
    parts = [
        part
        for part in archive.infolist()
        if part.filename.lower().endswith((".csv", ".tsv", ".txt")) and not part.filename.startswith("__MACOSX/")
    ]
    if len(parts) > MAX_SHEETS:
        raise Refusal("The zip file holds more than %(limit)s lists.", limit=MAX_SHEETS)
    check_size(sum(part.file_size for part in parts))
    tables = []
    for part in parts:
        with archive.open(part) as file:
            text = checked_text(decode(file.read(part.file_size), encoding)[1])
        tables.append(table_of(part.filename, text))
    return tables
