import csv
from datetime import timedelta

from django.utils import timezone

from knugi import api
from knugi.models import Task
from knugi.models.redirects import RedirectMap, RedirectRow
from knugi.workers.foreground import run_now
from tests.support.sites import redirect


def test_from_an_upload_to_the_faults_and_their_export(console, admin_user, site, shop, map_file):
    site.routes["/old/1"] = redirect("/p/1")
    console.log_in(admin_user)
    page = console.open(f"/admin/redirects/?product_id={shop.pk}")
    page.get_by_label("File").set_input_files(map_file("nothing"))
    page.get_by_role("button", name="Upload and check").click()
    page.get_by_text("The file holds no redirects.").wait_for()

    page.get_by_label("File").set_input_files(map_file("/old/0,/p/0", "/old/1,/p/1", "/old/2,/p/2", "=<b>1,/p/0"))
    page.get_by_label("Keep this map").check()
    page.get_by_role("button", name="Upload and check").click()
    page.get_by_role("button", name="Cancel").wait_for()
    run_now(Task.objects.get)
    page.get_by_role("heading", name="A redirect is temporary").wait_for()
    assert page.get_by_text("“=<b>1” cannot be used.").is_visible()

    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV", exact=True).click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["ok"] for row in rows] == ["true", "false", "true", "false"]
    assert rows[3]["from"] == "'=<b>1"

    assert "A redirect is temporary" in console.open("/admin/inbox/").inner_text("main")
    stop = console.open(f"/admin/redirects/?product_id={shop.pk}").get_by_role("button", name="Stop keeping it")
    stop.click()  # and say no
    assert RedirectMap.objects.get().is_kept and stop.is_visible()
    page.once("dialog", lambda question: question.accept())
    stop.click()
    page.get_by_text("The map is no longer kept.").wait_for()
    assert not RedirectMap.objects.get().is_kept


def test_a_kept_map_says_when_it_was_checked_and_when_nothing_will(shop, check, member):
    check(keep=True)
    RedirectRow.objects.update(checked_at=(moment := timezone.now()))
    viewer, address = member("Viewer", shop), f"/admin/redirects/?product_id={shop.pk}"
    shown = viewer.get(address).text
    assert "Last checked: " in shown and "Nothing checks" not in shown
    RedirectRow.objects.filter(line="1").update(checked_at=moment - timedelta(days=9))
    assert "last checked between" in viewer.get(address).text
    api.set_days(shop, "none")
    assert "has no run days or spot checks" in viewer.get(address).text
    api.set_schedule(shop, spot_checks=True)
    assert "Nothing checks" not in viewer.get(address).text
    api.set_schedule(shop, enabled=False)
    assert "automatic runs are off" in viewer.get(address).text


def test_a_viewer_only_looks_and_an_outsider_sees_nothing(shop, check, member, make_product):
    other = make_product("other")
    query = f"?product_id={shop.pk}&map={check()[0].map_id}"
    viewer, outsider = member("Viewer", shop), member("Editor", other)
    assert "map.csv" in viewer.get(f"/admin/redirects/{query}").text
    for action in ("upload", "check", "keep", "drop"):
        assert viewer.post(f"/admin/redirects/{query}", {"do": action}).status_code == 403
    for path in ("/admin/redirects/", "/admin/redirects/export/"):
        for asked in (query, query.replace(f"product_id={shop.pk}", f"product_id={other.pk}")):
            assert outsider.get(path + asked).status_code == 404
