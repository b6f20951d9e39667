"""Every screen in Chromium: it fits a phone, and axe-core finds no serious fault, in light or in dark."""

import io

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.contrib.auth.models import Group
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.crawl.deploy_hook import issue_token
from knugi.crawl.runs import start_run
from knugi.models import PageRendering, Product
from knugi.sources.import_request import ImportRequest
from knugi.workers.foreground import run_now
from tests.admin.walking import addresses
from tests.support.browser import DESKTOP, PHONE
from tests.support.web_api import share

# They answer with data, act on a POST, lead on to another screen, or are Django's for rows that only Knugi writes.
NO_SCREENS = {
    *("language", "jsi18n", "autocomplete", "task_progress", "task_report", "task_file", "job_times", "cause_html"),
    *("accept", "task_again", "task_cancel", "job_pause", "job_run", "alerts_send_again"),
    *("add_linked_pages", "key_page", "set_severity", "switch_on_spot_checks", "switch_on_discovery"),
    *("cause_work", "check_again", "false_alarm", "watch_visited"),
    *("knugi_finding_change", "knugi_change_change", "knugi_page_add", "knugi_appsettings_add"),
    *(
        f"knugi_{model}_{verb}"
        for model in ("change", "finding", "result", "run", "task")
        for verb in ("add", "delete")
    ),
    "knugi_appsettings_delete",
}

# Words that a screen has only when it has data.
SHOWN = {
    "compare": "Side by side",
    "knugi_page_change": "Changed by script",
    "links": "Linked pages that are not in the list",
    "link_target": "Acorns on sale",
    "monthly_report": "<iframe",
    "redirects": "A redirect is temporary",
    "spot_checks": "<ins>+Disallow",
}


@pytest.fixture
def busy(filled_shop, admin_user):
    """An installation with something to show on every screen."""
    product, site = filled_shop.product, filled_shop.site
    api.add_urls(product, [site.url("/" + "long" * 100)])
    api.set_days(product, [timezone.localdate().day])
    api.create_job("nightly_" + "long" * 25, "0 3 * * *", "crawl", product=product, owner=admin_user)
    api.run_job("nightly_" + "long" * 25)
    pasted = ImportRequest(product, io.BytesIO(f"{site.url('/new')}\nftp://refused".encode()), dry_run=True)
    run_now(lambda: pasted.start(admin_user))
    add_channel(product, "slack", site.url("/hook"))
    issue_token(product)
    api.create_token(admin_user, "long" * 25)
    share(admin_user, "urls", f"product_id={product.pk}&q={'long' * 50}")
    start_run(product)
    Product.objects.update(name="acorn" * 20, render="auto")
    PageRendering.objects.create(
        page=filled_shop.page(1),
        rendered_at=timezone.now(),
        differences=["title"],
        sides={"title": ["App", "long" * 25], "text": [12, 4300]},
        errors=["TypeError: " + "long" * 25],
        failed_requests=[[site.url("/" + "long" * 25), "500"]],
    )


def screens(client):
    """By name, the last address of each that answers with a page."""
    answers = [(name, address, client.get(address)) for name, address in addresses()]
    return {name: address for name, address, got in answers if got.status_code == 200 and b"<main" in got.getvalue()}


def faults_of(console, addresses):
    faults, page = [], console.page
    for address in addresses:
        assert console.open(address).get_by_role("heading", level=1).inner_text(), address
        if page.locator("[data-forecast], .forecast").count():
            page.wait_for_selector(".forecast")
        page.evaluate(AXE_SCRIPT)
        # Only the colours differ in the dark.
        for size, scheme, options in ((PHONE, "light", {}), (DESKTOP, "dark", {"runOnly": ["color-contrast"]})):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
                faults.append((address, size["width"], "scrolls sideways"))
            for each in page.evaluate("options => axe.run(options).then(found => found.violations)", options):
                if each["impact"] in ("serious", "critical"):
                    faults.append((address, scheme, each["id"], each["nodes"][0]["html"]))
    return faults


def test_every_screen_with_data(console, boss, admin_user, busy, member):
    found = screens(boss) | {
        "auth_user_delete": f"/admin/auth/user/{member('Viewer').user.pk}/delete/",
        "auth_group_delete": f"/admin/auth/group/{Group.objects.create(name='Crew').pk}/delete/",
        "monthly_report_file": "/admin/report/file/",
        "cause": f"/admin/knugi/finding/?product_id={Product.objects.get().pk}&code=http_error&key=404",
    }
    missed = {name for name, _address in addresses() if not name.endswith("_export")} - found.keys()
    assert missed <= NO_SCREENS
    assert [name for name, words in SHOWN.items() if words not in boss.get(found[name]).text] == []
    console.log_in(admin_user)
    # Django gives every model a history page, and they are all one template.
    chosen = [address for name, address in found.items() if not name.endswith("_history") or "product" in name]
    faults = faults_of(console, chosen)
    assert not faults, faults


def test_every_screen_of_an_empty_installation_in_japanese(console, boss, admin_user):
    console.speak("ja")
    faults = faults_of(console, ["/admin/login/"])
    console.log_in(admin_user)
    chosen = [address for name, address in screens(boss).items() if not name.startswith("auth_")]
    assert {"/admin/", "/admin/schedule/", "/admin/knugi/page/"} <= set(chosen)
    assert faults + faults_of(console, [*chosen, "/admin/nowhere/"]) == []
