"""From a staging site that asks for a password to its first crawl."""

import base64

import pytest
from playwright.sync_api import expect

from knugi import api
from knugi.models import Finding, Product, Run, Task
from knugi.workers.foreground import run_now
from tests.admin.tabs import Tab
from tests.support.sites import html, text

SECRET = {"secret_kind": "basic", "secret_name": "staff", "secret_value": " sésame "}
BUTTON = "Enter the access secret"


@pytest.fixture
def staging(site):
    expected = "Basic " + base64.b64encode("staff: sésame ".encode()).decode()

    def guarded(request):
        return html("Staging") if request.headers["Authorization"] == expected else text("Who are you?", 401)

    site.routes = dict.fromkeys(("/", "/a", "/robots.txt", "/sitemap.xml"), guarded)
    return site


def editing(client):
    return Tab(client, f"/admin/knugi/product/{Product.objects.get().pk}/change/", "[name=name]")


def work():
    while Task.objects.live().exists():
        run_now(lambda: Task.objects.live().earliest("id"))


def test_a_new_staging_site_leads_to_its_secret_and_then_to_its_first_crawl(console, admin_user, staging):
    console.log_in(admin_user)
    page = console.open("/admin/knugi/product/add/")
    page.get_by_label("Name", exact=True).fill("staging")
    page.get_by_label("Site address").fill(staging.origin)
    page.get_by_role("button", name="Add the product").click()
    expect(page.get_by_text("staging was added.")).to_be_visible()
    work()
    page.get_by_role("link", name=BUTTON).click()
    page.get_by_label("User name or header name").fill("staff")
    page.get_by_label("Password or header value").fill(SECRET["secret_value"])
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Choose how the secret is sent")).to_be_visible()
    page.get_by_label("Access secret").select_option("basic")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Knugi is trying the site again.")).to_be_visible()
    work()
    assert Run.objects.values_list("done", "broken").get() == (1, 0)
    expect(
        console.open(f"/admin/knugi/product/{Product.objects.get().pk}/overview/").get_by_text(BUTTON)
    ).to_have_count(0)


def test_a_failed_preview_leads_to_the_secret_and_is_made_again(boss, make_product, staging):
    make_product(address=staging.origin)
    preview = boss.post("/admin/import/?way=address", {"source": staging.origin})["Location"]
    work()
    assert BUTTON in boss.get(preview).text
    editing(boss).send(**SECRET)
    work()
    again = Task.objects.latest("id")
    assert (again.state, again.options["dry_run"], again.output["added"]) == ("succeeded", True, 1)


def test_pages_that_answer_401_lead_to_the_secret_and_are_crawled_again(boss, member, make_product, staging):
    staging.routes["/open"] = html("Open")
    product = make_product(urls=[staging.url("/a"), staging.url("/open")], address=staging.origin)
    api.crawl(product)
    cause = f"/admin/knugi/finding/?product_id={product.pk}&code=http_error&key=401"
    overview = f"/admin/knugi/product/{product.pk}/overview/"
    for address in (cause, "/admin/inbox/", f"/admin/knugi/page/{product.pages.get(status=401).pk}/change/"):
        shown = boss.get(address).text
        assert "access secret" in shown and "Restore the page" not in shown
    assert BUTTON in boss.get(cause).text
    assert BUTTON not in member("Viewer", product).get(overview).text

    editing(boss).send(name="renamed")
    assert not Task.objects.live().exists()
    editing(boss).send(**SECRET | {"secret_value": "wrong"})
    work()
    assert "does not take the access secret" in boss.get(overview).text
    editing(boss).send(**SECRET)
    work()
    assert Run.objects.latest("id").total == 1
    assert not Finding.objects.filter(code="http_error", state="open").exists()


@pytest.mark.parametrize("mistake", [{"name": ""}, {"secret_kind": ""}, {"watched_fields-0-name": "price"}])
def test_a_typed_password_outlasts_a_mistake_elsewhere_and_is_not_shown(boss, make_product, mistake):
    product = make_product(address="https://shop.test/", **SECRET | {"secret_value": "old"})
    again = editing(boss).refused(secret_value="brand-new", **mistake).refused()
    assert "brand-new" not in again.text
    again.send(**{"name": "shop", "secret_kind": "basic", "watched_fields-0-name": ""})
    product.refresh_from_db()
    assert product.secret_value == "brand-new"
