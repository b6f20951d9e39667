"""What exports and queries leave for someone who has only the console."""

import io
from datetime import datetime

import openpyxl
import pytest

from knugi import api
from tests.support.browser import PHONE

ACTIVITY = "/admin/knugi/task/"

pytestmark = pytest.mark.usefixtures("clock")


def download(client, task):
    return client.get(f"/admin/tasks/{task.pk}/file/")


def test_an_exports_file_can_be_downloaded_until_it_is_replaced_or_removed(member, shop, site, tmp_path):
    owner = member("owner")
    api.create_job(
        "ship", "", "export", table="urls", result_url="a.csv", product=shop, owner=owner.user, confined=True
    )
    (first,) = api.run_job("ship")
    assert "Download the file" in owner.get(f"{ACTIVITY}{first.pk}/change/").text
    answer = download(owner, first)
    assert answer["Content-Disposition"] == 'attachment; filename="a.csv"'
    assert site.url("/p/1").encode() in answer.getvalue()
    assert download(member("colleague"), first).status_code == 404

    (second,) = api.run_job("ship")
    assert "A later task has replaced this file." in owner.get(f"{ACTIVITY}{first.pk}/change/").text
    assert download(owner, first).status_code == 404
    (tmp_path / f"exports/product-{shop.pk}/a.csv").unlink()
    assert download(owner, second).status_code == 404


@pytest.mark.parametrize(("path", "for_superusers"), [("elsewhere/a.csv", False), ("exports/a.csv", True)])
def test_a_download_reaches_no_further_than_the_users_jobs(admin_client, member, shop, tmp_path, path, for_superusers):
    owner = member("owner")
    api.create_job("ship", "", "export", result_url=str(tmp_path / path), product=shop, owner=owner.user)
    (task,) = api.run_job("ship")
    assert download(owner, task).status_code == 404
    assert download(admin_client, task).getvalue().startswith(b"\xef\xbb\xbfid,") == for_superusers


def test_a_reports_times_are_dates_in_xlsx_and_unchanged_in_csv(admin_client, shop, tmp_path):
    sql = "SELECT :scheduled_time AS at, '2030-06-02' AS day, '2030-06-02 sale' AS title, '2030-13-01' AS code"
    api.create_job("report", "", "query", sql=sql, result_url="report.xlsx", confined=True)
    (task,) = api.run_job("report", "2030-06-01 03:00")
    expected = (
        *map(datetime.fromisoformat, ("2030-06-01 03:00", "2030-06-02")),
        "2030-06-02 sale",
        "2030-13-01",
    )
    report = f"/admin/tasks/{task.pk}/report/?format="
    for answer in (admin_client.get(f"{report}xlsx"), download(admin_client, task)):
        assert list(openpyxl.load_workbook(io.BytesIO(answer.getvalue())).active.values)[1] == expected
    assert b"2030-06-01T03:00:00+09:00,2030-06-02," in admin_client.get(f"{report}csv").getvalue()


def test_a_wide_report_scrolls_and_keeps_short_values_on_one_line(console, admin_user, shop):
    api.crawl(shop)
    api.create_job("report", "", "query", sql="SELECT * FROM v_results", result_url="a.csv", confined=True)
    (task,) = api.run_job("report")
    console.log_in(admin_user)
    page = console.open(f"{ACTIVITY}{task.pk}/change/")
    page.set_viewport_size(PHONE)
    heights = page.locator(".report td div").evaluate_all("cells => cells.map(cell => cell.offsetHeight)")
    assert len(set(heights) - {0}) == 1
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
