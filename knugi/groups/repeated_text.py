"""Learning which pieces of text a site repeats, from the latest pages of each group."""

from knugi.audit.own_text import repeated_in
from knugi.db.locking import exclusive
from knugi.extract.reading import BodyText
from knugi.models import Page, Product, RepeatedText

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
    """Each group's latest pages come from an index, so the cost does not grow with the site."""
    checked = Page.objects.current().exclude(checked_at=None).order_by("-checked_at")
    groups = [checked.filter(group=group) for group in product.page_groups.all()]
    samples = []
    for pages in (*groups, checked.filter(product=product, group=None)):
        # Some may have no text, being files or errors.
        rows = pages.values_list(*(f"text__{name}" for name in BodyText._fields))[: 2 * SAMPLE]
        texts = [
            BodyText(prose, linked, bytes(pieces), *rest) for prose, linked, pieces, *rest in rows if pieces is not None
        ]
        samples.append(texts[:SAMPLE])
    return list(filter(None, samples))


def _merged(latest: list[int], earlier: list[int]) -> list[int]:
    return list(dict.fromkeys(latest + earlier))[:MAX_PIECES]
