import pytest
from django.apps import apps

from knugi import api
from knugi.audit.codes.links import LINKS
from knugi.crawl.runs import new_run
from knugi.extract import link_list
from knugi.links import reviewing
from knugi.links.reviewing import review_links
from knugi.migrations import _0005_data
from knugi.models import Product
from knugi.models.links import PagePosition
from tests.links.test_small_runs import SITE, StoredSite, to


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


def test_stored_links_with_a_query_and_stored_redirects_lead_to_their_pages(make_product, monkeypatch):
    monkeypatch.setattr(reviewing, "queue_checks", lambda run, site, last: False)
    site = StoredSite(make_product, "shop", 20, check_links="own")
    site.answer("/old", leads_to=f"{SITE}/moved")
    with monkeypatch.context() as as_released:
        as_released.setattr(link_list, "variant_hashes", lambda links: [])
        site.product.link_targets.update(destination=None)
        site.crawl({path: to("/") for path in site.paths} | {"/": to(*site.paths, "/old", "/sale?from=front")})
    _0005_data._note_destinations(apps)
    _0005_data._hash_variants(apps)
    api.add_urls(site.product, [f"{SITE}/moved", f"{SITE}/sale"])
    site.crawl({"/moved": [], "/sale": []})
    assert PagePosition.objects.exclude(linked_from=None).count() == 22
