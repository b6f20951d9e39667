"""Learning which pieces of text a site repeats, from the latest pages of each group."""

from collections import defaultdict
from typing import Any

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from knugi.audit.own_text import repeated_in
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.reading import BodyText
from knugi.models import PageText, Product, RepeatedText

SAMPLE = 30
MAX_PIECES = 5000


def learn_repeated_text(product: Product) -> None:
    """What was learnt before stays for as long as there is room: after a redesign, older crawls still hold it."""
    samples = _samples(product)
    if not samples:
        return
    found = repeated_in(samples)
    with exclusive():
        known = RepeatedText.objects.filter(product=product).first() or RepeatedText(product=product)
        known.in_a_group = _merged(found.in_a_group, known.in_a_group)
        known.across_groups = _merged(found.across_groups, known.across_groups)
        known.menus = found.menus
        if Product.objects.kept().filter(pk=product.pk).exists():
            known.save()


def _samples(product: Product) -> list[list[BodyText]]:
    read = product.pages.current().filter(text__isnull=False)
    latest: Any = read.alias(place=Window(RowNumber(), partition_by="group", order_by=F("checked_at").desc()))
    groups = dict(latest.filter(place__lte=SAMPLE).values_list("pk", "group"))
    samples = defaultdict(list)
    for ids in batched(groups):
        for text in PageText.objects.filter(pk__in=ids):
            samples[groups[text.pk]].append(text.outline())
    return list(samples.values())


def _merged(latest: list[int], earlier: list[int]) -> list[int]:
    return list(dict.fromkeys(latest + earlier))[:MAX_PIECES]
