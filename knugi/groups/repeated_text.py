"""Learning which pieces of text a site repeats, from the latest pages of each group."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from knugi.audit import thresholds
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
    groups_with: Counter[int] = Counter()
    for texts in samples:
        pages_with = Counter(piece for text in texts for piece in text.amounts())
        least = max(2, len(texts) * thresholds.REPEATED_SHARE)
        groups_with.update(piece for piece, pages in pages_with.items() if pages >= least)
    # The pages with the fewest links have the menus alone.
    linked = sorted(text.linked for texts in samples for text in texts)
    common = groups_with.most_common()
    with exclusive():
        known = RepeatedText.objects.filter(product=product).first() or RepeatedText(product=product)
        known.in_a_group = _merged([piece for piece, _ in common], known.in_a_group)
        known.across_groups = _merged([piece for piece, groups in common if groups > 1], known.across_groups)
        known.menus = linked[len(linked) // 10]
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
