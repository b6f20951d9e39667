"""Switching spot checks on for many products at once."""

from django.db.models import QuerySet

from knugi.db.locking import exclusive
from knugi.models import Product
from knugi.products import set_schedule


def switch_on_spot_checks(products: QuerySet[Product]) -> int:
    """Returns how many had them off."""
    with exclusive():
        off = list(products.filter(schedule__spot_checks=False))
        for product in off:
            set_schedule(product, spot_checks=True)
    return len(off)
