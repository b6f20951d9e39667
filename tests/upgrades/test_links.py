import pytest

from knugi.audit.codes.links import LINKS
from knugi.crawl.runs import new_run
from knugi.links.reviewing import review_links
from knugi.models import Product
from knugi.models.links import PagePosition


@pytest.mark.releases(first="0.2.0")
def test_the_first_review_finds_in_the_stored_links_what_the_release_found(release):
    store = Product.objects.get(name="store")

    def state():
        findings = store.findings.lasting().filter(code__in=LINKS).values_list("pk", "code", "severity")
        clicks = PagePosition.objects.filter(page__in=store.pages.current()).exclude(clicks=None)
        return set(findings), dict(clicks.values_list("page", "clicks"))

    before = state()
    assert {code for _, code, _ in before[0]} >= {"link_broken", "image_broken"}
    run = new_run(store.schedule, done=1)
    while not review_links(run, lambda: None):
        run.queued_checks.all().delete()
    assert state() == before
    assert PagePosition.objects.filter(page__product=store, linked_from__isnull=False).exists()
