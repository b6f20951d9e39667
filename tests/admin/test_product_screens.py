import pytest
from playwright.sync_api import expect

from knugi.models import Product, Task, WatchedField
from knugi.workers.foreground import run_now

ADD = "/admin/knugi/product/add/"
SECRET = {"secret_kind": "header", "secret_name": "X-Token"}


def edit(client, product, /, **values):
    form = {"name": product.name, "address": product.address}
    rows = {"watched_fields-TOTAL_FORMS": 1, "watched_fields-INITIAL_FORMS": 0}
    answer = client.post(f"/admin/knugi/product/{product.pk}/change/", form | rows | values)
    product.refresh_from_db()
    return answer


@pytest.fixture
def staging(make_product):
    return make_product("staging", address="https://staging.example.com/", secret_value="open-sesame", **SECRET)


def test_adding_a_product_leads_to_its_live_progress(boss, site):
    answer = boss.post(ADD, {"name": "shop", "address": site.origin, "days": [1, 15]}, follow=True)
    assert Product.objects.get().schedule.days == [1, 15]
    assert f'data-poll="/admin/tasks/{Task.objects.get().pk}/progress/"' in answer.text


def test_an_editor_becomes_the_member_of_a_new_product_but_sets_no_days(member):
    editor = member("Editor")
    editor.post(ADD, {"name": "shop", "days": [1]})
    assert editor.user.products.get().schedule.days == []


@pytest.mark.parametrize(("name", "address", "field"), [("taken", "", "name"), ("new", "ftp://a.test/", "address")])
def test_a_bad_product_is_refused_at_its_field(boss, make_product, name, address, field):
    make_product("taken")
    answer = boss.post(ADD, {"name": name, "address": address})
    assert list(answer.context["form"].errors) == [field]
    assert Product.objects.count() == 1


def test_the_secret_is_never_shown_and_cannot_be_probed(boss, member, staging):
    form = f"/admin/knugi/product/{staging.pk}/change/"
    assert "open-sesame" not in boss.get(form).text
    assert "open-sesame" not in edit(boss, staging, name="", **SECRET).text
    viewer = member("Viewer", staging)
    assert viewer.get(form).status_code == 403
    assert viewer.get("/admin/knugi/product/?secret_value__startswith=o").status_code == 400


def test_a_blank_secret_is_kept_only_while_the_origin_stays(boss, staging):
    edit(boss, staging, address="https://STAGING.example.com/shop/", **SECRET)
    assert (staging.address, staging.secret_value) == ("https://staging.example.com/shop/", "open-sesame")

    for elsewhere in ("https://other.example.com/", "http://staging.example.com/", "https://staging.example.com:8443"):
        assert "Enter the secret again." in edit(boss, staging, address=elsewhere, **SECRET).text
        assert staging.address == "https://staging.example.com/shop/"

    edit(boss, staging, address="https://other.example.com/", secret_value="new", **SECRET)
    assert (staging.address, staging.secret_value) == ("https://other.example.com/", "new")
    edit(boss, staging, secret_kind="")
    assert staging.secret_value == ""


def test_only_a_superuser_sets_members_and_ignores_robots_txt(boss, member, make_product):
    product = make_product()
    editor, friend = member("Editor", product), member("Editor")
    values = {"members": [friend.user.pk], "ignore_robots": "on", "user_agent": "Oak/1"}
    edit(editor, product, **values)
    assert (product.members.get(), product.ignore_robots, product.user_agent) == (editor.user, False, "Oak/1")
    edit(boss, product, **values)
    assert (product.members.get(), product.ignore_robots) == (friend.user, True)


def test_a_bad_selector_is_refused_in_the_form(member, make_product):
    product = make_product()
    editor, named = member("Editor", product), {"watched_fields-0-name": "price"}
    answer = edit(editor, product, **named, **{"watched_fields-0-selector": "div["})
    assert 'id="id_watched_fields-0-selector_error"' in answer.text
    edit(editor, product, **named, **{"watched_fields-0-selector": ".price"})
    assert WatchedField.objects.get().selector == ".price"


def watched(*rows):
    """The posted form of watched fields. Those that have an id come first."""
    counts = {"watched_fields-TOTAL_FORMS": len(rows), "watched_fields-INITIAL_FORMS": sum("id" in row for row in rows)}
    rows = [{"selector": "h1"} | row for row in rows]
    return counts | {f"watched_fields-{n}-{name}": value for n, row in enumerate(rows) for name, value in row.items()}


def test_a_form_that_is_sent_twice_names_the_watched_field_that_exists(boss, make_product):
    product = make_product()
    edit(boss, product, **watched({"name": "price"}))
    answer = edit(boss, product, **watched({"name": "price"}))
    assert "Watched field with this Name already exists." in answer.text
    assert WatchedField.objects.count() == 1


def test_a_watched_fields_name_can_be_taken_only_once_it_is_free(boss, make_product):
    product = make_product()
    a, b = (product.watched_fields.create(name=name, selector="h1").pk for name in "ab")
    answer = edit(boss, product, **watched({"id": a, "name": "b"}, {"id": b, "name": "a"}))
    assert 'id="id_watched_fields-0-name_error"' in answer.text
    edit(boss, product, **watched({"id": a, "name": "a", "DELETE": "on"}, {"id": b, "name": "a"}, {"name": "b"}))
    assert list(WatchedField.objects.values_list("name", flat=True)) == ["a", "b"]
    assert WatchedField.objects.get(name="a").pk == b


@pytest.mark.parametrize("values", [{}, {"DELETE": "on"}])
def test_a_watched_field_that_was_deleted_meanwhile_is_not_brought_back(boss, make_product, values):
    answer = edit(boss, make_product(), **watched({"id": 99, "name": "price"} | values))
    assert answer.status_code == (302 if values else 200)
    assert not WatchedField.objects.exists()


def test_deleting_a_product_asks_with_counts_only(boss, shop):
    url = f"/admin/knugi/product/{shop.product.pk}/delete/"
    asking = boss.get(url).text
    assert "<dt>Pages</dt><dd>3</dd>" in asking
    assert "/items/" not in asking
    boss.post(url, {"post": "yes"})
    assert "/items/" not in boss.get("/admin/knugi/page/").text
    run_now(lambda: Task.objects.get(kind="purge"))
    assert not Product.objects.exists()


def test_coverage_counts_the_types_of_answering_pages_and_leads_to_them(boss, shop):
    shop.site.routes["/items/1"].body = b"<title>Plain</title>"
    del shop.site.routes["/items/2"]
    shop.crawl()
    answer = boss.get(f"/admin/knugi/product/{shop.product.pk}/coverage/")
    assert [answer.context[name] for name in ("types", "without", "pages")] == [[("Product", 1)], 1, 2]
    for name, pages in [("Product", [shop.page(3)]), ("-", [shop.page(1)]), ("product", []), ("Prod", [])]:
        assert list(boss.get("/admin/knugi/page/", {"schema_type": name}).context["cl"].result_list) == pages


def test_crawl_now_shows_live_progress_and_can_be_cancelled(console, admin_user, shop):
    console.log_in(admin_user)
    page = console.open(f"/admin/knugi/product/{shop.product.pk}/overview/")
    page.get_by_role("link", name="Crawl now").click()
    page.get_by_label("Crawl interval (seconds)").fill("20")
    page.get_by_role("button", name="Start the crawl").click()
    expect(page.get_by_text("0 of 3")).to_be_visible()

    run = Task.objects.live().get().run
    assert (run.interval_seconds, run.owner) == (20, admin_user)
    Task.objects.filter(pk=run.pk).update(done=2)
    expect(page.get_by_text("2 of 3")).to_be_visible(timeout=20_000)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled by admin.")).to_be_visible()
    assert not run.queue.exists()


def test_the_overview_leaves_out_the_tasks_of_other_peoples_jobs(member, admin_user, make_product):
    product = make_product()
    shared = Task.objects.create(kind="import", product=product)
    Task.objects.create(kind="export", product=product, job_name="private", owner=admin_user)
    answer = member("Editor", product).get(f"/admin/knugi/product/{product.pk}/overview/")
    assert list(answer.context["live"]) == [shared]


@pytest.mark.parametrize("address", ["ftp://a.test/", "s3://bucket/urls.csv", "sftp://a.test/urls.csv"])
def test_a_sites_address_of_another_kind_is_refused_without_naming_kinds_that_are_refused_too(boss, address):
    form = boss.post("/admin/knugi/product/add/", {"name": "new", "address": address}).context["form"]
    assert form.errors == {"address": ["Enter a web address, such as https://example.com/sitemap.xml."]}


def test_the_spot_checks_screen_says_so_when_the_browser_check_has_no_browser(boss, make_product, settings):
    settings.KNUGI_CHROMIUM = "/nowhere/chromium"
    for is_on in (True, False):
        product = make_product(f"shop {is_on}", spot_checks=True, browser_check=is_on)
        screen = boss.get(f"/admin/knugi/product/{product.pk}/spot-checks/").text
        assert ("No page is opened in a browser" in screen) == is_on
