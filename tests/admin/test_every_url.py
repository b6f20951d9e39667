"""Every registered address, by GET and by POST, for those who must not see or must not change a product."""

import re
from html import unescape

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from knugi import api
from knugi.console_links import admin_url
from knugi.crawl.runs import start_run
from knugi.exports.tables import TABLES
from knugi.findings.incidents.recording import record_all_incidents
from knugi.models import Finding, Task
from knugi.models.alerts import Channel
from knugi.models.api_access import ApiToken
from knugi.models.browser_checks import BrowserCheck
from knugi.models.discovery import Discovery, LeftOut
from knugi.models.google import GoogleConnection, Inspection
from knugi.models.incidents import IncidentCursor
from knugi.models.jobs import Job
from knugi.models.texts import CauseHtml
from knugi.models.totals import DailyTotal
from knugi.products import change_product
from knugi.search_console.storing import DayRow, PageRow, store_days, store_pages
from knugi.tampering.hidden_links import links_sign
from knugi.tampering.signs import report
from tests.admin.walking import addresses, tables, with_product
from tests.support.web_api import reader, share

# In the product's name, its URLs and titles, and the names of its job and its channel.
TELLTALE = "acorn"


@pytest.fixture
def product(filled_shop, admin_user):
    product = filled_shop.product
    start_run(product)
    Job.objects.create(name="acorn_job", kind="crawl", product=product, owner=admin_user, schedule="0 3 * * *")
    Channel.objects.create(product=product, kind="email", target="acorn@example.com")
    Task.objects.create(kind="import", product=product, state="failed", error=["acorn", {}])
    api.create_token(admin_user, "acorn")
    share(admin_user, "urls", "q=acorn")
    api.add_note(product.findings.all(), "acorn")
    api.link_ticket(product.findings.all(), "https://tracker.test/acorn")
    api.set_report_comment(product, f"{timezone.localdate():%Y-%m}", "acorn")
    change_product(product, client="acorn & co")
    Channel.objects.create(client=product.client, kind="email", target="acorn@client.test")
    add_further_rows(product, filled_shop.site)
    return product


def add_further_rows(product, site):
    """What discovery, Search Console, the search for intruders and the browser check store."""
    page, now, today = product.pages.first(), timezone.now(), timezone.localdate()
    Discovery.objects.create(product=product, unread=[["calendar", "/acorn/*", 9, site.url("/acorn/1")]])
    LeftOut.objects.create(product=product, url=site.url("/acorn.pdf"), reason="not_html", read_at=now, until=now)
    store_days(product, [DayRow(today, 90, 900)], start=today, end=today)
    clicked = [PageRow(page.url, 50, 500), PageRow(site.url("/acorn/unwatched"), 40, 400)]
    store_pages(product, clicked, start=today, end=today)
    key = {"email": "acorn@keys.test", "private_key": "acorn", "token_uri": site.url("/token")}
    GoogleConnection.objects.create(product=product, sites=[site.url("/")], property_name="sc-domain:acorn.test", **key)
    Inspection.objects.create(page=page, inspected_at=now, verdict="PASS", coverage="acorn")
    report(product, links_sign("links", page.url, ["https://acorn.test/"]))
    BrowserCheck.objects.update_or_create(page=page, defaults={"product": product, "errors": ["acorn"]})
    record_all_incidents()


@pytest.fixture
def outsider(member, make_product):
    """An Editor of another product, which has nothing left to switch on."""
    return member("Editor", make_product("elsewhere", discover=True))


def deep_addresses(product):
    """Those that name a row in their query, beyond the ones that `addresses` gives."""
    causes = product.findings.values("code", "key").order_by().distinct()
    item = product.site_changes.first().items.last()
    return [
        *(admin_url("knugi_finding_changelist", product_id=product.pk, **cause) for cause in causes),
        *(admin_url("cause_html", copy=copy.pk, side="after") for copy in CauseHtml.objects.all()[:1]),
        *(admin_url(name, client=product.client) for name in ("index", "inbox", "site_changes")),
        admin_url("inbox", assignee="nobody"),
        admin_url("site_change", item.site_change_id, item=item.pk),
        admin_url("knugi_page_changelist", client=product.client),
        admin_url("monthly_report_file", product_id=product.pk, month=f"{timezone.localdate():%Y-%m}"),
    ]


def walk(client, product):
    """Each address with the answer to a GET, and to a POST that asks for all that the screens can do."""
    finding = product.findings.first()
    wishes = {"product_id": product.pk, "product": product.pk, "code": finding.code, "do": "accept-code"}
    wishes |= {"action": "schedule", "days": 9, "interval_seconds": 9, "post": "yes", "confirmed": "yes", "index": 0}
    wishes |= {"page_id": finding.page_id, "mark": "", "severity": "notice", "check_links": "none"}
    wishes |= {"hosts": "staging.test", "key": finding.key, "incident": product.incidents.first().pk, "note": "Mine"}
    wishes |= {"comment": "Mine", "agency_name": "Mine"}
    yield from ((address, client.get(address)) for address in deep_addresses(product))
    for name, address in addresses():
        narrowed = with_product(address, product)
        for url in (address, narrowed):
            yield url, client.get(url)
        yield f"POST {narrowed}", client.post(narrowed, wishes)
        if "?" in address:
            for wish in (
                {"do": "check"},
                {"do": "keep"},
                {"do": "drop"},
                {"delete": ""},
                {"name": "a", "pattern": "b"},
            ):
                yield f"POST {wish} {address}", client.post(address, wish)
        for model, model_admin in admin.site._registry.items():
            if name == f"{model._meta.app_label}_{model._meta.model_name}_changelist":
                yield f"search {address}", client.get(address, {"q": TELLTALE[:4]})
                chosen = {"_selected_action": list(model.objects.values_list("pk", flat=True))}
                for action in model_admin.actions or ():
                    action = getattr(action, "__name__", action)
                    yield f"{action} {address}", client.post(address, wishes | chosen | {"action": action})


def walk_api(client, product):
    """Each operation that the API describes, with the answer to a GET and to every method that writes."""
    for address in Client().get("/api/v1/openapi.json").json()["paths"]:
        for query in ("", f"?product={product.pk}", f"?product_id={product.pk}", f"?q={TELLTALE[:4]}"):
            yield address + query, client.get(address + query)
        for method in ("POST", "PUT", "PATCH", "DELETE"):
            yield f"{method} {address}", client.generic(method, address)


def walk_share_links(user):
    return [(table, Client().get(share(user, table))) for table in TABLES]


def everything():
    """Except for the counts that opening a monthly report brings up to date."""
    stored = [model for model in tables() if model not in (DailyTotal, IncidentCursor)]
    rows = {model: list(model.objects.order_by("pk").values()) for model in stored}
    return rows | {"members": list(User.objects.order_by("pk").values_list("products", "groups"))}


def tells(answer):
    return TELLTALE.encode() in answer.getvalue().lower()


def test_an_anonymous_user_is_sent_to_log_in(product):
    before = everything()
    for what, answer in walk(Client(), product):
        assert answer.status_code == 302 or "/language/" in what, what
        assert "/language/" in what or answer.url.startswith("/admin/login/"), what
    assert everything() == before


def test_an_outsider_neither_sees_nor_changes_the_product(product, outsider):
    before = everything()
    assert [what for what, answer in walk(outsider, product) if tells(answer)] == []
    assert everything() == before


def test_a_viewer_sees_the_product_but_changes_nothing(product, member):
    viewer = member("Viewer", product)
    before = everything()
    seen = {what for what, answer in walk(viewer, product) if tells(answer)}
    assert {"/admin/", "/admin/inbox/", "/admin/knugi/page/", "/admin/knugi/result/"} <= seen
    of_rows = {address for name, address in addresses() if "?" in address and name != "name_group"}
    assert len(of_rows) == 4
    assert {"/admin/site-changes/", f"/admin/site-changes/{product.site_changes.first().pk}/"} <= seen
    assert of_rows | {"/admin/links/export/", "/admin/page-groups/", "/admin/report/file/"} <= seen
    assert {*deep_addresses(product), f"/admin/knugi/page/{product.pages.first().pk}/text/"} <= seen
    assert len(deep_addresses(product)) > 8 and CauseHtml.objects.exists()
    assert everything() == before


def test_what_an_editor_can_post_a_viewer_and_an_outsider_cannot(product, member, outsider):
    """The walk sends one request to all addresses, which many forms would refuse from anyone."""
    cause = {"product_id": product.pk, "code": "property_missing", "key": "Product.offers.price"}
    ended = product.findings.filter(code=cause["code"]).first()
    Finding.objects.filter(pk=ended.pk).update(state="resolved", resolved_at=timezone.now())
    here = {"product_id": product.pk}
    download = f"Top pages,Clicks,Impressions\n{product.pages.first().url},7,70\n".encode()
    posts = [
        (admin_url("cause_work"), cause | {"note": "Mine"}),
        (admin_url("cause_work"), cause | {"ticket": "https://tracker.test/2"}),
        (admin_url("check_again"), cause),
        (admin_url("false_alarm"), cause | {"incident": ended.incident_id}),
        (admin_url("accept"), cause | {"do": "accept-cause", "reason": "false_alarm"}),
        (admin_url("monthly_report", **here), {"comment": "Mine"}),
        (admin_url("switch_on_discovery"), {}),
        (admin_url("discovery", **here), {"discover": "off"}),
        (admin_url("watch_visited", product.pk), {}),
        (admin_url("search_console", **here), {"do": "upload", "file": download}),
        (admin_url("search_console", **here), {"do": "disconnect"}),
    ]
    viewer, editor = member("Viewer", product), member("Editor", product)
    before = everything()
    for address, form in posts:
        for client in (viewer, outsider, editor):
            files = {"file": SimpleUploadedFile("Pages.csv", form["file"])} if "file" in form else {}
            client.post(address, form | files)
            before, was = everything(), before
            assert (before != was) == (client is editor), (address, form, client.user)


def test_the_api_and_share_links_show_the_product_to_its_viewer_only_and_change_nothing(product, member, make_product):
    outsider, viewer = member("Editor", make_product("elsewhere")).user, member("Viewer", product).user
    strangers, viewers = [Client(), reader(outsider), reader(member("", product).user)], reader(viewer)
    to_outsider, to_viewer = walk_share_links(outsider), walk_share_links(viewer)
    ApiToken.objects.update(last_used_at=timezone.now())  # so that reading notes nothing
    before = everything()
    assert [what for client in strangers for what, answer in walk_api(client, product) if tells(answer)] == []
    assert {(answer.status_code, tells(answer)) for _table, answer in to_outsider} == {(200, False)}
    seen = {what: answer for what, answer in walk_api(viewers, product) if tells(answer)}
    assert {f"/api/v1/{table}" for table in ("products", *TABLES)} <= seen.keys()
    assert [table for table, answer in to_viewer if tells(answer)] == list(TABLES)
    assert everything() == before


def test_a_member_without_a_group_sees_no_list(product, member):
    answers = dict(walk(member("", product), product))
    assert not [what for what, answer in answers.items() if "/knugi/" in what and tells(answer)]


@pytest.mark.parametrize("group", ["Viewer", "Editor"])
def test_every_link_that_a_member_is_shown_leads_somewhere(product, member, group):
    client = member(group, product)
    pages = [client.get(address) for _name, address in addresses()]
    links = {unescape(href) for page in pages for href in re.findall(r'<a [^>]*href="(/admin/[^"]*)"', _html(page))}
    assert len(links) > 30
    answers = {href: client.get(href) for href in links}
    assert [href for href, got in answers.items() if got.status_code >= 400 or "e=1" in got.get("Location", "")] == []


def _html(answer):
    return answer.text if answer.status_code == 200 and answer["Content-Type"].startswith("text/html") else ""
