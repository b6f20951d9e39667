import re
from html import unescape

import pytest

from knugi import api
from knugi.models import Finding, Run, SpotState
from tests.support.inn import framed, prose
from tests.support.sites import Answer, html, redirect, text

NOINDEX = '<meta name="robots" content="noindex">'


def items(site, count, head="", prefix="/item/"):
    paths = [f"{prefix}{number}" for number in range(count)]
    site.routes |= {path: Answer(framed(path, prose(path), head).encode()) for path in paths}
    return [site.url(path) for path in paths]


def test_a_broken_template_is_told_once_and_its_fix_within_the_hour(site, inn, watch, next_pass, receiver):
    watch(inn.urls + items(site, 30))
    assert "spot check" not in next_pass()
    well = SpotState.objects.get().seen_well_at

    items(site, 30, NOINDEX)
    assert "inn: spot check of" in next_pass()
    assert receiver.news() == [[("new", "became_noindex", "", 8)]]

    next_pass(7)
    assert sum(hit.path.startswith("/item/") for hit in site.log) == 1
    assert (receiver.news(), Finding.objects.open_errors().count()) == ([], 8)
    assert SpotState.objects.get().seen_well_at == well

    items(site, 30)
    next_pass()
    assert receiver.news() == [[("fixed", "became_noindex", "", 8)]]
    assert SpotState.objects.get().seen_well_at > well


@pytest.mark.parametrize(("size", "broken", "errors"), [(30, 30, 8), (3, 3, 3), (30, 1, 0)])
def test_a_warning_is_an_error_when_it_fills_the_follow_up(site, inn, watch, next_pass, size, broken, errors):
    watch(inn.urls + items(site, size))
    items(site, broken, '<meta name="robots" content="nofollow">')
    next_pass()
    found = Finding.objects.filter(code="became_nofollow")
    assert (found.count(), found.open_errors().count()) == (errors or 1, errors)


def test_the_fix_of_more_pages_than_fit_is_told_at_once_for_those_seen(site, watch, next_pass, receiver, admin_client):
    product = watch(items(site, 230), check_links="none")
    items(site, 230, NOINDEX)
    api.crawl(product)
    receiver.take()

    items(site, 230)
    next_pass()
    seen = Run.objects.get(trigger="spot").done
    assert 100 < seen < len(site.log) <= 120
    assert receiver.news() == [[("fixed", "became_noindex", "", seen)]]
    assert Finding.objects.open_errors().count() == 230 - seen
    assert f"Not seen again since: {230 - seen}." in admin_client.get("/admin/inbox/").text


def test_one_click_crawls_the_whole_group(site, inn, watch, next_pass, receiver, console, admin_user):
    watch(inn.urls + items(site, 30))
    items(site, 30, NOINDEX)
    next_pass()
    headline = "8 of 8 sampled pages like /item/* are noindex; the group has 30"
    assert headline in receiver.take()[0]["sections"][0]["causes"][0]["label"]

    console.log_in(admin_user)
    console.open("/admin/inbox/").get_by_role("button", name="Crawl the whole group").click()
    console.page.wait_for_url("**/run/*/change/")
    assert Run.objects.live().get().total == 30


def press_crawl_button(client):
    """Returns the words of the inbox's first such button, and the pages of the run that it starts."""
    form = r'<form method="post" action="([^"]+)">\s*(?:<input[^>]*>\s*)*<button[^>]*>(Crawl the whole \w+)'
    address, words = re.search(form, client.get("/admin/inbox/").text).groups()
    client.post(unescape(address), {"interval_seconds": 0})
    return words, Run.objects.live().get().total


@pytest.mark.parametrize("archives", [0, 4])
def test_barring_everything_is_one_cause_on_the_whole_site(
    site, inn, watch, next_pass, receiver, admin_client, archives
):
    """Archives that were always noindex are in the sample, and cannot show the break."""
    hidden = [url for name in ("tag", "author") for url in items(site, archives, NOINDEX, f"/{name}/")]
    watch(urls := [site.url("/"), *items(site, 30), *hidden], check_links="none")
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /")
    next_pass()
    ((section,),) = (message["sections"] for message in receiver.take())
    (cause,) = section["causes"]
    assert f"sampled pages are now blocked by robots.txt; the site has {len(urls)}," in cause["label"]
    assert press_crawl_button(admin_client) == ("Crawl the whole site", len(urls))


def test_a_break_that_strays_beyond_its_group_offers_the_whole_site(site, inn, watch, next_pass, admin_client):
    watch(urls := inn.urls + items(site, 30))
    items(site, 30, NOINDEX)
    inn.edit("/$", "</head>", f"{NOINDEX}</head>")
    next_pass()
    assert "like /item/* and 1 more" in admin_client.get("/admin/inbox/").text
    assert press_crawl_button(admin_client) == ("Crawl the whole site", len(urls))


def test_a_site_that_is_down_is_told_and_so_is_its_return(site, inn, watch, next_pass, receiver):
    watch(inn.urls, retries=0)
    site.routes["/robots.txt"] = text("", 503)
    next_pass()
    assert (len(site.log), SpotState.objects.get().seen_well_at) == (1, None)
    del site.routes["/robots.txt"]
    next_pass()
    assert [message[0][:2] for message in receiver.news()] == [("new", "host_down"), ("fixed", "host_down")]


def test_a_firewall_is_told_and_its_lifting_too(site, inn, watch, next_pass, receiver):
    watch(inn.urls)
    inn.answer("/", Answer(b"", 403, {"cf-mitigated": "challenge"}))
    next_pass()
    inn.restore()
    next_pass()
    assert [message[0][:2] for message in receiver.news()] == [("new", "host_challenged"), ("fixed", "host_challenged")]


def test_every_hop_and_second_look_counts_towards_the_budget(site, watch, next_pass, receiver):
    watch([url for letter in "abcdefghij" for url in items(site, 8, prefix=f"/{letter}/")], check_links="none")
    site.routes |= dict.fromkeys(site.routes, redirect("/hop/1"))
    site.routes |= {f"/hop/{number}": redirect(f"/hop/{number + 1}") for number in range(6)}
    next_pass()
    run = Run.objects.get(trigger="spot")
    assert 100 < run.requests == len(site.log) <= 120
    assert (run.outcome, receiver.news()[0][0][:3]) == ("succeeded", ("new", "http_error", "404"))


def test_retries_do_not_use_up_the_budget_before_a_page_is_recorded(site, watch, next_pass, receiver, monkeypatch):
    monkeypatch.setattr("knugi.crawl.host_turn.back_off", lambda failures: 0.2)
    watch(items(site, 27), retries=2).pages.update(marked_as_key=True)
    site.routes |= dict.fromkeys(site.routes, text("", 503))
    next_pass()
    assert len(site.log) <= 120
    assert receiver.news()[0][0][:2] == ("new", "http_error")


@pytest.mark.parametrize(("every", "severities"), [(1, {"error"}), (30, {"notice"})], ids=["all", "one"])
def test_a_sample_tells_a_shop_that_is_sold_out_from_one_item(site, watch, next_pass, every, severities):
    paths = [f"/item/{number}" for number in range(30)]
    site.routes |= {path: html(path, body="<form method=post><button>Add to cart</button></form>") for path in paths}
    shop = watch([site.url(path) for path in paths])
    site.routes |= {path: html(path, body="<p>Sold out</p>") for path in paths[::every]}
    next_pass()
    assert set(shop.findings.filter(code="sold_out").values_list("severity", flat=True)) == severities
