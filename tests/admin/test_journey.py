"""A first day with Knugi, in Chromium, against the server and worker that `serve` starts."""

import csv
import socket

import pytest
from django.utils import translation
from django.utils.translation import gettext as _
from playwright.sync_api import expect

from knugi.models import Schedule
from tests.support.installation import eventually, free_port
from tests.support.sites import Answer, html

PASSWORD = "right-s3cret"
PATIENCE = 60_000
WORDS = {
    "en": {"switch": "English", "schedule": "Cron schedule", "cause": "are noindex"},
    "ja": {"switch": "日本語", "schedule": "Cron スケジュール", "cause": "ページが noindex になりました"},
}


@pytest.fixture
def server(installation):
    port = free_port()
    installation.start("serve", "--bind", f"127.0.0.1:{port}", KNUGI_ADMIN_PASSWORD=PASSWORD)

    def listens():
        with socket.socket() as visitor:
            return visitor.connect_ex(("127.0.0.1", port)) == 0

    eventually(listens, seconds=60)
    return f"http://127.0.0.1:{port}"


def publish(site, paths, head=""):
    for path in paths:
        site.routes[path] = html(f"どんぐり {path}", head, "<h1>どんぐり</h1>")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).first.click()


@pytest.mark.parametrize("language", WORDS)
def test_a_user_goes_from_logging_in_to_an_export_of_what_broke(console, server, site, language):
    words = WORDS[language]
    publish(site, ["/", "/a", "/b"])
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in site.routes)
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    site.routes["/sitemap.xml"] = Answer(sitemap.encode(), headers={"Content-Type": "application/xml"})
    page = console.page
    main = page.get_by_role("main")

    with translation.override(language):
        sidebar = page.get_by_role("navigation", name=_("Sidebar"))

        page.goto(server)
        with page.expect_navigation():
            press(page, words["switch"])
        page.get_by_label(_("username")).fill("admin")
        page.get_by_label(_("Password")).fill(PASSWORD)
        press(page, _("Log in"))

        follow(main, _("Add a product"))
        page.get_by_label(_("Name")).fill("どんぐり商店")
        page.get_by_label(_("Site address")).fill(site.origin)
        press(page, _("Add the product"))
        expect(page.get_by_role("heading", level=1)).to_have_text("どんぐり商店")
        overview = page.url

        follow(sidebar, words["schedule"])
        press(page, _("Column %(number)s") % {"number": 1})
        page.get_by_label(_("Crawl interval (seconds)")).fill("0")
        press(page, _("Save the schedule"))
        expect(main).to_contain_text(_("The schedule was saved."))
        assert Schedule.objects.values_list("days", "interval_seconds").get() == ([1, 8, 15, 22, 29], 0)

        def the_first_crawl_has_ended():
            follow(sidebar, _("Crawls"))
            page.wait_for_load_state()
            return main.get_by_role("cell").filter(has_text=_("Succeeded")).count()

        eventually(the_first_crawl_has_ended, seconds=60)
        follow(sidebar, _("Inbox"))
        expect(main).to_contain_text(_("The description is missing"))
        expect(main).not_to_contain_text(words["cause"])

        publish(site, ["/a", "/b"], '<meta name="robots" content="noindex">')
        page.goto(overview)
        follow(main, _("Crawl now"))
        press(page, _("Start the crawl"))
        expect(main.get_by_role("link", name=_("Pages crawled"))).to_contain_text("3", timeout=PATIENCE)

        follow(main, _("Open the inbox"))
        main.get_by_role("link", name=words["cause"]).click()
        main.locator("summary", has_text=_("Export")).click()
        with page.expect_download() as download:
            follow(main, "CSV")

    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = sorted((row["product"], row["url"], row["code"], row["state"]) for row in csv.DictReader(file))
    assert rows == [("どんぐり商店", site.url(path), "became_noindex", "open") for path in ("/a", "/b")]
