"""Every registered address, by GET and by POST, for those who must not see or must not change a product."""

import re
from html import unescape

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from knugi import api
from knugi.crawl.runs import start_run
from knugi.exports.tables import TABLES
from knugi.models import Task
from knugi.models.alerts import Channel
from knugi.models.api_access import ApiToken
from knugi.models.incidents import IncidentCursor
from knugi.models.jobs import Job
from knugi.models.totals import DailyTotal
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
    return product


def walk(client, product):
    """Each address with the answer to a GET, and to a POST that asks for all that the screens can do."""
    finding = product.findings.first()
    wishes = {"product_id": product.pk, "product": product.pk, "code": finding.code, "do": "accept-code"}
    wishes |= {"action": "schedule", "days": 9, "interval_seconds": 9, "post": "yes", "confirmed": "yes", "index": 0}
    wishes |= {"page_id": finding.page_id, "mark": "", "severity": "notice", "check_links": "none"}
    wishes |= {"hosts": "staging.test", "key": finding.key, "incident": product.incidents.first().pk, "note": "Mine"}
    wishes |= {"comment": "Mine", "agency_name": "Mine"}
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


def test_an_outsider_neither_sees_nor_changes_the_product(product, member, make_product):
    outsider = member("Editor", make_product("elsewhere"))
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
    assert everything() == before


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
