from knugi import api
from knugi.models import Task
from knugi.models.comparisons import Staging
from knugi.workers.foreground import run_now
from tests.admin.test_looks import faults_of


def test_from_the_settings_to_the_causes_and_the_pages(console, admin_user, shop, staging):
    staging.robots = "User-agent: *\nDisallow: /\n"
    staging.edit("/bread/", '"price": 400', '"price": 0')
    staging.edit("/about", "<title>", "<title>&lt;b&gt;New ")
    console.log_in(admin_user)
    page = console.open(f"/admin/compare/?product_id={shop.pk}")
    page.get_by_role("link", name="Staging settings").click()
    page.get_by_label("Staging hosts").fill(staging.root)
    page.get_by_label("Access secret").select_option("header")
    page.get_by_label("User name or header name").fill("X-Key")
    page.get_by_label("Password or header value").fill("open sesame")
    page.get_by_role("button", name="Save").click()

    page.get_by_label("Staging address").fill(staging.root)
    page.get_by_label("Ignore staging’s robots.txt").check()
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("button", name="Cancel").wait_for()
    run_now(Task.objects.get)
    page.get_by_role("heading", name="6 of 6 pages like /bread/* now have a price of zero").wait_for()
    assert page.get_by_text("Do not release").is_visible()
    assert page.locator("details[open] del").all_inner_texts() == ["400"] * 6
    page.locator("summary", has_text="Differs").click()
    assert page.get_by_text("<b>New").is_visible()
    assert {hit.headers["X-Key"] for hit in staging.site.log} == {"open sesame"}
    assert faults_of(console, [f"/admin/compare/{end}?product_id={shop.pk}" for end in ("", "settings/")]) == []


def test_a_viewer_only_looks_and_an_outsider_sees_nothing(shop, staging, compare, member, make_product):
    other, task = make_product("other"), compare(limit=1).task
    viewer, outsider = member("Viewer", shop), member("Editor", other)
    address = f"/admin/compare/?product_id={shop.pk}"
    assert "Side by side" in viewer.get(address).text
    assert viewer.post(address, {"address": staging.root}).status_code == 403
    assert viewer.get(f"/admin/compare/settings/?product_id={shop.pk}").status_code == 403
    for asked in (address, f"/admin/compare/?product_id={other.pk}&task={task.pk}"):
        assert outsider.get(asked).status_code == 404


def test_an_editor_cannot_have_robots_txt_ignored(shop, staging, member):
    editor, settings = member("Editor", shop), f"/admin/compare/settings/?product_id={shop.pk}"
    editor.post(f"/admin/compare/?product_id={shop.pk}", {"address": staging.root, "ignore_robots": "on"})
    assert not Task.objects.get().options["ignore_robots"]
    editor.post(settings, {"hosts": "a.example.com", "ignore_robots": "on"})
    assert (Staging.of(shop).hosts, Staging.of(shop).ignore_robots) == (["https://a.example.com"], False)
    api.set_staging(shop, ignore_robots=True)
    assert "Only a superuser" in editor.post(settings, {"hosts": "b.example.com"}).text


def test_the_secret_is_never_shown_and_follows_no_new_host(shop, member):
    secret = {"secret_kind": "basic", "secret_name": "qa"}
    api.set_staging(shop, hosts=["a.example.com", "b.example.com"], **secret, secret_value="open sesame")
    editor, settings = member("Editor", shop), f"/admin/compare/settings/?product_id={shop.pk}"
    assert "sesame" not in editor.get(settings).text
    refused = editor.post(settings, secret | {"hosts": "a.example.com\nc.example.com"}).text
    assert "Enter the secret again" in refused and "sesame" not in refused
    assert "whole label" in editor.post(settings, secret | {"hosts": "*"}).text
    editor.post(settings, secret | {"hosts": "a.example.com"})
    assert (Staging.of(shop).hosts, Staging.of(shop).secret_value) == (["https://a.example.com"], "open sesame")
