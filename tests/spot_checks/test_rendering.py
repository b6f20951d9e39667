import pytest

from knugi.models import Finding, Run, Screenshot
from knugi.templatetags.rendering import screenshots
from tests.rendering.conftest import chromium  # noqa: F401
from tests.support.apps import DRAW, asked, drawn, script, served
from tests.support.sites import text


def test_a_plain_group_is_not_rendered(site, watch, next_pass):
    watch(served(site, ["/item/0"]), render="auto", check_links="none")
    next_pass()
    crawled = [hit.path for hit in site.hits() if not hit.headers["Referer"]]
    assert (crawled.count("/item/0"), asked(site, "/main.js")) == (1, [])


def test_a_rendering_that_runs_out_of_requests_is_no_break(site, watch, next_pass):
    watch(drawn(site, ["/item/0"]), render="auto")
    site.routes["/main.js"] = script(
        f"Promise.all([...Array(50).keys()].map(n => fetch('/' + n))).then(() => {{ {DRAW} }})"
    )
    next_pass()
    assert 30 < len(site.log) <= 40
    assert (Run.objects.get(trigger="spot").done, Finding.objects.filter(from_first_crawl=False).count()) == (1, 0)


def test_a_break_is_shown_before_and_after_without_spending_requests_on_images(site, watch, next_pass):
    urls = drawn(site, ["/item/0"])
    site.routes["/item/0"].body += b"<img src=/logo.png>"
    watch(urls, render="auto", check_links="none")
    next_pass()
    site.routes["/main.js"] = script("throw new Error('broken')")
    next_pass()
    shown = screenshots(Finding.objects.get(state="open", from_first_crawl=False))
    assert (shown["before"].with_images, shown["after"].with_images, asked(site, "/logo.png")) == (False, False, [])
    assert len(shown["before"].image) > len(shown["after"].image)
    assert Screenshot.objects.count() == 3


@pytest.mark.parametrize("broken", [text("Gone", 404), script("throw new Error('broken')")], ids=["gone", "throws"])
def test_an_app_that_its_script_leaves_empty_is_one_cause(site, watch, next_pass, broken):
    watch(drawn(site, [f"/item/{n}" for n in range(11)]), render="auto", browser_check=True)
    next_pass()
    site.routes["/main.js"] = broken
    next_pass(24)
    assert {each.code for each in Finding.objects.open_errors()} == {"page_empty"}
