"""Exporting a table, for the command and the shell."""

from datetime import date
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.utils import timezone

from knugi.exports.links import LINKS
from knugi.exports.moments import parse_moment
from knugi.exports.tables import TABLES
from knugi.exports.writers import FORMATS, format_of, write_rows
from knugi.messages import Refusal
from knugi.models import Product
from knugi.storage import open_for_writing

EXPORTS = TABLES | {"links": LINKS}


def export_table(
    name: str,
    output: str | Path | BinaryIO,
    *,
    product: Product | str | int | None = None,
    format: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
) -> int:
    """Write a table to a path, a storage address or a stream, and return the number of rows."""
    if name not in EXPORTS:
        raise Refusal("There is no table “%(name)s”. Choose from: %(names)s.", name=name, names=", ".join(EXPORTS))
    table, zone = EXPORTS[name], timezone.get_default_timezone()
    start, end = (None if moment is None else parse_moment(str(moment), zone) for moment in (since, until))
    if start and end and start >= end:
        raise Refusal("The end of the range must be later than its start. A date means the start of that day.")
    rows = table.rows(table.select(None if product is None else Product.objects.find(product), start, end))
    if not isinstance(output, str | Path):
        return write_rows(output, format or "csv", table.columns, rows)
    format = _format_for(str(output), format)
    with open_for_writing(str(output), settings.DATA_DIR) as file:
        return write_rows(file, format, table.columns, rows)


def _format_for(address: str, asked: str | None) -> str:
    """`jsonl` into a name that ends in `.jsonl.gz` is compressed. Any other mismatch would be a misnamed file."""
    if asked and not address.lower().endswith(tuple(f".{format}" for format in FORMATS)):
        return asked
    format = format_of(address)
    if asked not in (None, format, format.removesuffix(".gz")):
        raise Refusal("The file's name says %(ending)s, but the format is %(format)s.", ending=format, format=asked)
    return format
