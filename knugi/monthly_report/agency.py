"""What an agency adds to its reports: its name and logo, and a comment for each month."""

import re
from datetime import date
from hashlib import sha256
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext_noop

from knugi.db.locking import exclusive
from knugi.history import Values, record
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Product
from knugi.models.reports import Agency
from knugi.monthly_report.months import parse_month
from knugi.storage import read_bytes

LONGEST_NAME = 100
LONGEST_COMMENT = 5000
LARGEST_LOGO = 500_000

# How a whole file of each type begins and ends. SVG is not among them, since it is markup and can hold scripts.
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n\0\0\0\rIHDR.+IEND.*",
    "image/jpeg": rb"\xff\xd8\xff.+\xff\xd9.*",
    "image/gif": rb"GIF8[79]a.+\0;\0*",
    "image/webp": rb"RIFF....WEBPVP8[ LX].+",
}


def set_agency(*, name: str | None = None, logo: bytes | str | Path | None = None) -> None:
    """`logo` is an image or its path. What is not given stays as it is, and what is empty is removed."""
    if logo and not isinstance(logo, bytes):
        logo = read_bytes(str(logo), settings.DATA_DIR, limit=LARGEST_LOGO)
    with exclusive():
        agency = Agency.load()
        before = _values(agency)
        if name is not None:
            agency.name = _checked(" ".join(name.split()), LONGEST_NAME)
        if logo is not None:
            agency.logo, agency.logo_type = (logo, image_type(logo)) if isinstance(logo, bytes) and logo else (b"", "")
        agency.save()
        record(AppSettings.load(), Message("Changed the global settings"), before, _values(agency))


def _values(agency: Agency) -> Values:
    logo = f"{agency.logo_type} {sha256(agency.logo).hexdigest()[:8]}" if agency.logo else ""
    return {gettext_noop("Agency’s name"): agency.name, gettext_noop("Logo"): logo}


def image_type(data: bytes) -> str:
    if len(data) > LARGEST_LOGO:
        raise Refusal("A logo may have at most %(size)s kB.", size=LARGEST_LOGO // 1000)
    for media_type, pattern in _IMAGES.items():
        if re.fullmatch(pattern, data, re.DOTALL):
            return media_type
    raise Refusal("A logo must be a whole PNG, JPEG, GIF or WebP image. Save an SVG as a PNG first.")


def comment_of(product: Product, month: date) -> str:
    return product.report_comments.filter(month=month).values_list("text", flat=True).first() or ""


def set_report_comment(product: Product | str | int, month: str, text: str) -> None:
    """The comment that opens the report of a month, such as "2026-04". An empty one removes it."""
    found, first_day = Product.objects.find(product), parse_month(month)
    text, label = _checked("\n".join(text.strip().splitlines()), LONGEST_COMMENT), gettext_noop("Comment")
    with exclusive():
        action = Message("Changed the comment on the report of %(month)s", month=month)
        record(found, action, {label: comment_of(found, first_day)}, {label: text}, permission="knugi.view_finding")
        found.report_comments.update_or_create(month=first_day, defaults={"text": text})


def _checked(text: str, longest: int) -> str:
    if len(text) > longest:
        raise Refusal("This may have at most %(most)s characters.", most=longest)
    return text.replace("\0", "")
