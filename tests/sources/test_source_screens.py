from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from knugi.crawl.runs import start_run
from knugi.models import Task
from knugi.models.sources import Source, Upload
from knugi.onboarding import add_site
from knugi.sources.syncing import keep_source, start_due_syncs
from knugi.workers.foreground import run_now
from tests.admin.tabs import Tab
from tests.sources.helpers import import_urls, links, paths, sitemap, work, xml
from tests.support.browser import console  # noqa: F401
from tests.support.sites import html, text


@pytest.fixture
def shop(make_product):
    return make_product(urls=["https://a.test/known"], days="none")


def preview(client, way, **data):
    page = client.post(f"/admin/import/?way={way}", data).url
    work()
    return page


def test_pasted_urls_are_previewed_and_then_added(console, admin_user, shop):  # noqa: F811
    console.log_in(admin_user)
    page = console.open("/admin/import/")
    # Past Django's limit on the size of a form.
    padding = f"# {'x' * 100_000}\n" * 30
    text = f"https://a.test/known\nhttps://a.test/商品\nftp://<b>x</b>\n{padding}"
    page.get_by_label("URLs").evaluate("(box, text) => { box.hidden = true; box.value = text }", text)
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("Looking for URLs").wait_for()
    work()
    page.get_by_text("https://a.test/商品").wait_for()
    assert page.locator(".stat strong").all_inner_texts() == ["1", "1", "1"]
    assert page.get_by_text("Line 3: “ftp://<b>x</b>” was refused.").is_visible()
    assert paths(shop) == ["/known"]
    page.get_by_role("button", name="Confirm and add").click()
    page.get_by_text("Adding URLs").wait_for()
    work()
    page.get_by_text("The import is finished.").wait_for()
    assert len(paths(shop)) == 2


def test_confirming_adds_what_was_previewed_without_asking_the_site_again(admin_client, shop, site):
    site.routes["/s.xml"] = sitemap(site, "/a", lastmod="2026-01-02T03:04:05Z")
    page = preview(admin_client, "address", source=site.url("/s.xml"), keep="on")
    assert Source.of(shop).address == ""
    admin_client.post(page)
    admin_client.post(page)
    assert work().output["added"] == 1
    assert (len(site.log), paths(shop, lastmod__day=2), Upload.objects.count()) == (1, ["/a"], 0)
    assert (Source.of(shop).address, Source.of(shop).pages.count()) == (site.url("/s.xml"), 1)


@pytest.mark.parametrize("end", ["<url><a b></url></urlset>", "<url><lo"], ids=["broken entry", "cut short"])
def test_the_preview_of_a_damaged_sitemap_can_be_confirmed(admin_client, shop, site, end):
    site.routes["/s.xml"] = xml(f"<urlset><url><loc>{site.url('/a')}</loc></url>{end}")
    page = preview(admin_client, "address", source=site.url("/s.xml"))
    assert "broken" in admin_client.get(page).text
    admin_client.post(page)
    assert (work().state, paths(shop)) == ("succeeded", ["/known", "/a"])


def work_through():
    while Task.objects.live().exists():
        run_now(lambda: Task.objects.live().earliest("id"))


def edit(client, product, **values):
    Tab(client, f"/admin/knugi/product/{product.pk}/change/", "[name=name]").send(**values)
    work_through()


def test_a_corrected_site_address_is_imported_and_crawled_in_place_of_the_old(admin_client, transactional_db, sites):
    wrong, dead, right = sites(1), sites(2), sites(3)
    wrong.routes, right.routes = {"/": links("/old"), "/old": html()}, {"/": links("/new"), "/new": html()}
    product, _ = add_site("shop", wrong.origin, "none", interval_seconds=0, retries=0)
    work_through()
    edit(admin_client, product, address=dead.origin)
    assert paths(product) == ["/", "/old"]
    edit(admin_client, product, address=right.origin)
    assert paths(product, checked_at__isnull=False, host__name="127.0.0.3") == paths(product) == ["/", "/new"]


def test_a_new_site_address_whose_source_lists_the_same_pages_retires_none(admin_client, transactional_db, sites):
    site, alias = sites(1), sites(2)
    site.routes = alias.routes = {"/a": html(), "/sitemap.xml": sitemap(site, "/a")}
    product, _ = add_site("shop", site.origin, "none", interval_seconds=0)
    work_through()
    edit(admin_client, product, address=alias.origin)
    assert (paths(product), product.changes.count(), Source.of(product).pages.count()) == (["/a"], 0, 1)


@pytest.mark.parametrize("kept", [True, False])
def test_ticking_ignore_robots_crawls_what_was_barred(admin_client, make_product, site, kept):
    site.routes = {"/robots.txt": text("User-agent: *\nDisallow: /a"), "/": links("/a"), "/a": html()}
    if kept:
        product, _ = add_site("shop", site.origin, "none", interval_seconds=0)
    else:
        start_run(product := make_product(urls=[site.url("/"), site.url("/a")]))
    work_through()
    edit(admin_client, product, ignore_robots="on")
    assert paths(product, status=200) == ["/", "/a"]


def test_a_preview_that_nobody_confirms_is_cleared_away(admin_client, shop):
    page = preview(admin_client, "upload", source=SimpleUploadedFile("一覧.csv", "https://a.test/あ".encode("cp932")))
    start_due_syncs(timezone.now())
    assert "Confirm and add" in admin_client.get(page).text
    start_due_syncs(timezone.now() + timedelta(days=1))
    assert "no longer kept" in admin_client.post(page, follow=True).text
    assert (Upload.objects.count(), Task.objects.live().count(), paths(shop)) == (0, 0, ["/known"])


@pytest.mark.parametrize("address", ["/etc/hosts", "../hosts", "~/x.txt", "file:///etc/hosts", "s3://unknown/urls.txt"])
def test_the_console_names_no_file_and_no_unknown_connection(admin_client, shop, address):
    assert admin_client.post("/admin/import/?way=address", {"source": address}).context["form"].errors["source"]
    assert (
        admin_client.post("/admin/source/", {"address": address, "recheck_days": 30}).context["form"].errors["address"]
    )
    assert (Task.objects.count(), Source.objects.count()) == (0, 0)


def test_the_operators_file_stays_the_source_but_cannot_be_read_another_way(admin_client, shop):
    keep_source(shop, "/srv/urls.csv")
    values = {"address": "/srv/urls.csv", "recheck_days": 30}
    assert admin_client.post("/admin/source/", values | {"exclude": "/tag/"}).status_code == 302
    assert admin_client.post("/admin/source/", values | {"column": "B"}).status_code == 200
    assert Source.objects.values_list("address", "column", "exclude").get() == ("/srv/urls.csv", "", "/tag/")


def test_adding_urls_gives_no_say_over_the_source_or_over_other_peoples_previews(admin_client, shop, django_user_model):
    page = preview(admin_client, "paste", source="https://a.test/1")
    user = django_user_model.objects.create(username="writer", is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="add_page"))
    shop.members.add(user)
    admin_client.force_login(user)
    assert (admin_client.post(page).status_code, admin_client.post("/admin/source/").status_code) == (404, 403)
    admin_client.post("/admin/import/?way=address", {"source": "https://a.test/", "keep": "on"})
    assert Task.objects.live().get().options["keep"] is False


def test_the_source_screen_saves_everything_or_nothing_and_syncs_on_request(admin_client, shop, site):
    site.routes["/s.xml"] = sitemap(site, "/a", "/tag/1")
    values = {"address": site.url("/s.xml"), "incremental": "on", "recheck_days": "１４"}
    assert "regular expression" in admin_client.post("/admin/source/", values | {"exclude": "^/tag"}).text
    assert not Source.objects.exists()
    admin_client.post("/admin/source/", values | {"exclude": "/tag/\r\n"})
    shop.refresh_from_db()
    assert (shop.incremental, shop.recheck_days) == (True, 14)
    admin_client.post("/admin/source/", {"action": "sync"})
    work()
    assert paths(shop) == ["/known", "/a"]
    assert "Added: 1." in admin_client.get("/admin/source/").text


def test_confirming_a_preview_of_the_kept_source_takes_no_page_out_of_the_crawl(admin_client, shop, site):
    site.routes["/s.xml"] = sitemap(site, "/a", "/b")
    import_urls("shop", site.url("/s.xml"), "--keep")
    site.routes["/s.xml"] = sitemap(site, "/a")
    page = preview(admin_client, "address", source=site.url("/s.xml"), keep="on")
    assert "No longer in the source, and left for the next sync: 1." in admin_client.get(page).text
    site.routes["/s.xml"] = sitemap(site, "/a", "/b", "/c")
    import_urls("shop", "--sync")
    admin_client.post(page)
    assert work().state == "succeeded"
    assert paths(shop, unlisted_at=None) == ["/known", "/a", "/b", "/c"]


def test_the_error_leads_to_a_button_that_retires_no_more_pages_than_were_shown(console, admin_user, shop, site):  # noqa: F811
    site.fill(7)

    def sync(count):
        site.routes["/s.xml"] = sitemap(site, *(f"/p/{n}" for n in range(count)))
        import_urls("shop", site.url("/s.xml"), "--keep")

    sync(7)
    sync(4)
    console.log_in(admin_user)
    page = console.open("/admin/inbox/")
    page.get_by_role("link", name="The source has lost pages that still answer").click()
    page.locator(".card").get_by_role("link", name="URL source").click()
    assert page.locator("#held li").count() == 3
    sync(1)
    page.get_by_role("button", name="retire them").click()
    page.get_by_text("More pages have left the source").wait_for()
    assert paths(shop, retired=True) == []
    page.get_by_role("button", name="retire them").click()
    page.get_by_text("Pages retired: 6.").wait_for()
    assert (paths(shop), shop.findings.lasting().count(), work().state) == (["/known", "/p/0"], 0, "succeeded")


def test_a_failed_import_stands_out_on_the_dashboard_until_one_succeeds(console, admin_user, make_product, sites):  # noqa: F811
    wrong, right = sites(1), sites(2)
    right.routes["/sitemap.xml"] = sitemap(right, "/a")
    make_product("sound", urls=["https://a.test/"])
    product, _ = add_site("typo", wrong.origin, "all")
    work()
    console.log_in(admin_user)
    page = console.open("/admin/")
    assert "The server answered 404." in page.get_by_role("listitem").filter(has_text="import for typo").inner_text()
    assert "Import failed" in page.locator(".standings tbody tr").first.inner_text()
    console.open(f"/admin/knugi/product/{product.pk}/change/").get_by_label("Site address").fill(right.origin)
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text(f"The URL source is now {right.origin}/").wait_for()
    work_through()
    assert paths(product) == ["/a"]
    assert console.open("/admin/").get_by_text("failed.").count() == 0
