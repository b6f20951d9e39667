"""The addresses of the console's screens."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse


def admin_url(name: str, *args: Any, **query: Any) -> str:
    """Parameters that are None are left out."""
    text = urlencode({key: value for key, value in query.items() if value is not None})
    return reverse(f"admin:{name}", args=args) + (text and f"?{text}")


def absolute_admin_url(name: str, *args: Any, **query: Any) -> str:
    """With the console's host, for text that is read outside the console."""
    return settings.CONSOLE_URL + admin_url(name, *args, **query)


def cause_link(product_id: int | None, code: str, key: str, **narrowing: Any) -> str:
    """A cause's page, for text that is read outside the console. `narrowing` are filters of the list of findings."""
    return absolute_admin_url("knugi_finding_changelist", product_id=product_id, code=code, key=key, **narrowing)
