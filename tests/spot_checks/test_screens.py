from knugi import api
from knugi.models import Run, Schedule
from tests.support.sites import text


def test_quiet_checks_stay_out_of_the_lists_and_a_change_of_robots_txt_shows(site, watch, next_pass, admin_client):
    product = watch(site.fill(3))
    next_pass()
    quiet = Run.objects.get(trigger="spot")

    def listed(path):
        return admin_client.get(f"/admin/knugi/{path}").context["cl"].result_count

    assert [listed(path) for path in ("run/", "task/?kind__exact=crawl", "result/")] == [1, 1, 3]
    assert [listed(f"run/?{query}") for query in ("spot_checks=all", "trigger__exact=spot")] == [2, 1]
    assert listed(f"result/?run={quiet.pk}") == quiet.done
    assert admin_client.get("/admin/").context["rows"][0].seen_well_at

    site.routes["/robots.txt"] = text("Disallow: /<b>")
    next_pass()
    assert listed("run/") == 2
    page = admin_client.get(f"/admin/knugi/product/{product.pk}/spot-checks/")
    assert "<ins>+Disallow: /&lt;b&gt;</ins>" in page.text


def test_the_dashboard_switches_them_on_for_all(make_product, site, admin_client):
    api.crawl(make_product("one", site.fill(1)))
    make_product("two")
    offer = "Switch on spot checks for all products"
    assert offer in admin_client.get("/admin/").text
    assert offer not in admin_client.post("/admin/schedule/spot-checks/", follow=True).text
    assert list(Schedule.objects.values_list("spot_checks", flat=True)) == [True, True]


def test_a_new_product_has_them_ticked(transactional_db, admin_client):
    assert "checked" in str(admin_client.get("/admin/knugi/product/add/").context["form"]["spot_checks"])
    admin_client.post("/admin/knugi/product/add/", {"name": "shop", "spot_checks": "on"})
    assert Schedule.objects.get().spot_checks
