"""The screens for page groups, key pages and severities."""

import pytest
from bs4 import BeautifulSoup

from knugi import api
from knugi.messages import Refusal
from knugi.models.findings import Alerting
from tests.admin.tabs import Tab
from tests.support.sites import html

TEXT = "手で削った樫の木の器です。" * 8
TAG = '<script src="https://www.googletagmanager.com/gtm.js?id=GTM-ABC1234"></script>'


@pytest.fixture
def product(site, make_product):
    """One item has lost its h1, which is a warning, and one guide is gone."""
    paths = ["/", *(f"/{section}/{n}" for section in ("item", "guide") for n in range(3))]
    for path in paths:
        site.routes[path] = html(path, TAG, f"<h1>{path}</h1><p>{path}{TEXT}</p>")
    made = make_product(urls=map(site.url, paths))
    api.crawl(made)
    site.routes["/item/1"] = html("/item/1", TAG, f"<p>/item/1{TEXT}</p>")
    del site.routes["/guide/2"]
    api.crawl(made)
    return made


@pytest.fixture
def editor(member, product):
    return member("Editor", product)


def rows(client, product):
    page = BeautifulSoup(client.get(f"/admin/page-groups/?product_id={product.pk}").text, "html.parser")
    return {row.a.text: row for row in page.select("tbody tr")}


def listed(client, address):
    return list(client.get(address).context["cl"].result_list)


def severity(product):
    return product.findings.get(code="h1_missing").severity


def history(client, product):
    return client.get(f"/admin/knugi/product/{product.pk}/history/").text


def test_groups_lead_to_their_pages_errors_and_changes(editor, product, site):
    found = rows(editor, product)
    counts = {label: [cell.text for cell in row.select(".number")] for label, row in found.items()}
    assert counts == {"/guide/*": ["3", "1"], "/item/*": ["3", "0"], "Other pages": ["1", "0"]}
    pages, errors = (listed(editor, link["href"]) for link in found["/guide/*"].select("a"))
    assert [page.url for page in pages] == [site.url(f"/guide/{n}") for n in range(3)]
    assert [finding.code for finding in errors] == ["http_error"]
    assert [page.url for page in listed(editor, found["Other pages"].a["href"])] == [site.url("/")]
    changes = listed(editor, f"/admin/knugi/change/?product_id={product.pk}&group={pages[0].group_id}")
    assert {change.page.url for change in changes} == {site.url("/guide/2")}


def test_a_page_shows_its_group_text_and_tags_and_the_export_its_group(editor, product, site, tmp_path):
    page = product.pages.get(url=site.url("/item/0"))
    shown = editor.get(f"/admin/knugi/page/{page.pk}/change/").text
    assert all(each in shown for each in ("/item/*", TEXT[:12], "<dd>Japanese</dd>", "GTM-ABC1234"))
    api.export_table("urls", tmp_path / "urls.csv")
    groups = [line.split(",")[-3] for line in (tmp_path / "urls.csv").read_text().splitlines()]
    assert groups == ["group", "", *["/item/*"] * 3, *["/guide/*"] * 3]


def test_naming_editing_and_deleting_a_group(editor, product):
    form = Tab(editor, f"/admin/page-groups/name/?product_id={product.pk}", "[name=pattern]")
    again = form.refused(name="<b>Items", pattern="^/item")
    assert "regular expression" in again.text
    again.send(pattern="/item/*")
    address = rows(editor, product)["<b>Items"].select("a")[1]["href"]
    stale = Tab(editor, address, "[name=pattern]")
    Tab(editor, address, "[name=pattern]").send(name="Bowls")
    assert "Changed meanwhile" in stale.refused(name="Cups").text
    assert list(rows(editor, product)) == ["Bowls", "/guide/*", "Other pages"]
    Tab(editor, address, "[name=pattern]").send(delete="")
    assert list(rows(editor, product)) == ["/guide/*", "/item/*", "Other pages"]
    assert all(f"{verb} a page group" in history(editor, product) for verb in ("Added", "Changed", "Deleted"))


def test_marking_a_key_page_raises_its_regression_without_an_alert(editor, product, site):
    page = product.pages.get(url=site.url("/item/1"))
    Tab(editor, f"/admin/knugi/page/{page.pk}/change/", "[name=mark]").send(mark="")
    assert (severity(product), page.findings.get(code="h1_missing").alerting) == ("error", Alerting.KNOWN)
    assert [each.url for each in listed(editor, "/admin/knugi/page/?key_page=yes")] == [site.url("/"), page.url]
    editor.post("/admin/knugi/page/", {"action": "unmark_chosen", "_selected_action": page.pk})
    assert severity(product) == "warning"
    assert "Unmarked key pages: 1" in history(editor, product)
    assert [api.mark_key_pages(product, page.url) for _ in range(2)] == [1, 0]
    assert severity(product) == "error"


def test_a_code_is_set_on_its_cause_and_reset_in_the_list(editor, product):
    cause = f"/admin/knugi/finding/?product_id={product.pk}&code=h1_missing&key="
    Tab(editor, cause, "#severity").send(severity="error")
    assert severity(product) == "error"
    assert Tab(editor, cause, "#severity").values["severity"] == ["error"]
    severities = f"/admin/severities/?product_id={product.pk}"
    Tab(editor, severities, "[value=h1_missing][name=code]").send()
    assert (severity(product), product.code_severities.count()) == ("warning", 0)
    Tab(editor, severities, "#severity").send(code="h1_missing", severity="notice")
    assert severity(product) == "notice"
    assert history(editor, product).count("Changed the severity of h1_missing") == 3


@pytest.mark.parametrize(("code", "level", "cause"), [("h1", "error", "“h1”"), ("h1_missing", "grave", "A severity")])
def test_an_unknown_code_or_severity_is_refused(make_product, code, level, cause):
    with pytest.raises(Refusal, match=cause):
        api.set_severity(make_product(), code, level)


def test_only_its_editors_name_a_products_groups(member, make_product):
    mine, theirs = make_product("mine"), make_product("theirs")
    group = api.name_group(theirs, "Items", "/item/*")
    address, typed = "/admin/page-groups/name/?product_id=", {"name": "Sale", "pattern": "sale"}
    assert member("Viewer", mine).post(f"{address}{mine.pk}", typed).status_code == 403
    editor = member("Editor", mine)
    assert editor.post(f"{address}{theirs.pk}", typed).status_code == 404
    assert editor.post(f"{address}{mine.pk}&group={group.pk}", typed).status_code == 404
