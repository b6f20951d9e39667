from django.utils import timezone

from knugi.monthly_report.months import month_before


def test_download_gives_the_month_that_is_chosen_and_shown(console, make_product, admin_user):
    product = make_product()
    this_month = product.schedule.today(timezone.now()).replace(day=1)
    type(product).objects.update(created_at=timezone.now().replace(year=this_month.year - 1, day=1))
    product.daily_totals.create(day=this_month)
    console.log_in(admin_user)
    page = console.open(f"/admin/report/?product_id={product.pk}")
    earlier = f"{month_before(month_before(this_month)):%Y-%m}"
    with page.expect_navigation():
        page.select_option("[name=month]", earlier)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == f"shop-{earlier}-en.html"
    assert f"month={earlier}" in page.get_attribute("iframe", "src")
