import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.utils import timezone

from knugi import api
from knugi.forecast.forecasting import make_forecast
from knugi.models import Product, Run, Schedule, Task
from knugi.onboarding.importing import import_sites, plan_import
from knugi.onboarding.site_list import read_site_list
from knugi.passes.first_crawls import review_first_crawls
from tests.support.sites import text

pytestmark = pytest.mark.django_db(transaction=True)

ADD, IMPORT = "/admin/knugi/product/add/", "/admin/knugi/product/import/"


def rows(*lines):
    return read_site_list("\n".join(lines).encode())


def command(*args):
    out, err = io.StringIO(), io.StringIO()
    call_command("product", *map(str, args), stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def days():
    return dict(Schedule.objects.values_list("product__name", "days"))


def test_the_command_adds_a_list_once_with_the_consoles_defaults_and_names_what_it_cannot(sites, tmp_path):
    shop, bare = sites(1), sites(2)
    shop.routes["/sitemap.txt"] = text("\n".join(shop.fill(3)))
    file = tmp_path / "sites.csv"
    file.write_text(
        f"URL,Name,Client,Run days\n{shop.url('/sitemap.txt')},shop,Acorn,5\n{bare.url('/a/')},late,,32\n"
        f"{bare.url('/sitemap.xml')},bare,,\n"
    )
    assert "Would add: 2." in command("import", file, "--dry-run")[1]
    with pytest.raises(CommandError, match="interval_seconds"):
        command("import", file, "--interval", 9999)
    assert not Product.objects.exists()

    out, err = command("import", file, "--interval", 0, "--client", "Oak", "--no-browser-check")
    assert out.splitlines()[1].split() == ["shop", shop.url("/sitemap.txt"), "Acorn", "5", "3"]
    assert "Line 3" in err and "“32” is not a day" in err and "bare: " in err
    assert not Run.objects.exists()
    listed = json.loads(command("list", "--json")[0])
    assert [(each["client"], each["interval"], each["in_first_crawl"]) for each in listed] == [
        ("Acorn", 0, True),
        ("Oak", 0, True),
    ]
    assert command("list", "--client", "Oak")[0].splitlines()[1].split()[-2:] == ["Oak", "spot-checks,discover"]

    again = api.import_products(file)
    assert (again.new, [name for _row, name in again.known], Task.objects.count()) == ([], ["shop", "bare"], 2)


def test_a_site_is_known_in_any_spelling_and_a_name_is_given_once():
    api.add_product("old", address="https://www.old.test/")
    plan = plan_import(
        rows(
            *("http://old.test", "old.test/sitemap.xml", "https://old.test/blog/", "https://日本語.test/"),
            *("https://OLD.test/blog/sitemap.xml", "https://a.test old", "https://b.test b", "https://c.test b"),
            "https://user:secret@d.test/",
        )
    )
    assert [site.product.name for site in plan.new] == ["old.test/blog", "日本語.test", "b"]
    assert [(row.line, name) for row, name in plan.known] == [("1", "old"), ("2", "old"), ("5", "old.test/blog")]
    assert [(row.line, "secret" in row.text) for row in plan.rejected] == [("6", False), ("8", False), ("9", False)]


def test_days_are_spread_around_the_busy_ones_and_then_fitted_to_the_sites_sizes(make_product):
    api.set_cap(2)
    make_product("busy", [f"http://127.0.0.1/{n}" for n in range(48)], days=[1])
    import_sites(rows("URL,Name,Days", *(f"127.0.0.{n},s{n}," for n in range(2, 7)), "127.0.0.7,given,12"))
    assert days() == {"busy": [1], "s2": [23], "s3": [6], "s4": [17], "s5": [28], "s6": [11], "given": [12]}

    api.set_days("s3", [6])
    for name, count in (("s2", 100), ("s3", 60), ("s4", 10)):
        api.add_urls(name, [f"http://127.0.0.{name[1]}/{n}" for n in range(count)])
    review_first_crawls(timezone.now())
    assert (len(days()["s2"]), days()["s3"], days()["s4"]) == (3, [6], [17])
    short = [each.product.name for each in make_forecast(timezone.now()).outlooks if each.left_without_today]
    assert short == ["s3"]


def test_without_room_or_without_a_cap_each_site_still_gets_a_day(make_product):
    make_product("daily", [f"http://127.0.0.1/{n}" for n in range(30)])
    for cap in (0, 1):
        api.set_cap(cap)
        plan = plan_import(rows("a.test", "b.test"))
        assert [site.product.schedule.days for site in plan.new] == [[1], [12]]


def test_add_a_product_proposes_days_and_keeps_those_that_a_person_chose(boss):
    for name, ticked in (("kept", None), ("chosen", [3])):
        form = boss.get(ADD).context["form"]
        assert [form[box].value() for box in ("discover", "ask_as_googlebot")] == [True, None]
        typed = {"name": name, "client": " Oak ", "discover": "on", "ask_as_googlebot": "on"}
        boss.post(ADD, typed | {"days": ticked or form["days"].value(), "proposed": form["proposed"].value()})
    fields = ("days", "days_are_proposed", "ask_as_googlebot", "product__discover", "product__confirmed_client")
    assert list(Schedule.objects.order_by("pk").values_list(*fields)) == [
        ([1], True, True, True, "Oak"),
        ([3], False, True, True, "Oak"),
    ]
    assert boss.get(ADD).context["form"]["days"].value() == [12]


def test_an_upload_is_previewed_and_then_added_once(boss):
    file = SimpleUploadedFile("sites.csv", "サイト名,URL\n<b>店舗,shop.test\n空,\n".encode("cp932"))
    preview = boss.post(IMPORT, {"file": file, "client": "Oak", "spot_checks": "on"})
    assert "&lt;b&gt;店舗" in preview.text and "The row has no address." in preview.text
    assert not Product.objects.exists()
    for said in ("Products added: 1.", "already watched: 1."):
        assert said in boss.post(IMPORT, {"confirmed_list": preview.context["listed"]}, follow=True).text
    product = Product.objects.get()
    assert (product.client, product.schedule.spot_checks, product.discover) == ("Oak", True, False)
    assert product.tasks.get().options["source"] == "https://shop.test/"
    assert "but not both" in boss.post(IMPORT, {"text": " "}).text


def test_an_editor_sets_no_schedule_and_learns_of_no_other_product(boss, member):
    api.add_product("secret", address="https://shop.test/")
    editor = member("Editor")
    preview = editor.post(IMPORT, {"text": "URL,Client,Days\nshop.test,Oak,all", "ask_as_googlebot": "on"})
    assert "secret" not in preview.text
    editor.post(IMPORT, {"confirmed_list": preview.context["listed"]})
    editor.post(ADD, {"name": "typed", "client": "Oak", "ask_as_googlebot": "on"})
    own = editor.user.products.values_list("client", "confirmed_client", "schedule__days", "schedule__ask_as_googlebot")
    assert list(own) == [("Oak", "", [], False)] * 2

    of_superuser = boss.post(IMPORT, {"text": "b.test", "ask_as_googlebot": "on"}).context["listed"]
    assert editor.post(IMPORT, {"confirmed_list": of_superuser}).status_code == 400
    assert member("Viewer").get(IMPORT).status_code == 403
