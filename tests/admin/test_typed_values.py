"""What people type is taken as it is meant, or refused in the console's own words."""

import re

import pytest
from django.core.management import CommandError, call_command

from knugi.models import AppSettings, Schedule
from knugi.models.jobs import Job
from tests.admin.tabs import Tab

ADD_JOB = "/admin/knugi/job/add/"


@pytest.mark.parametrize("text", ["1.000", "１．０００", "10.500", "1.000.000"])
def test_a_number_with_a_dot_for_thousands_is_ambiguous(boss, make_product, text):
    product = make_product()
    cap = Tab(boss, "/admin/schedule/", "[name=cron_max_urls_per_run]")
    assert "is ambiguous" in cap.refused(cron_max_urls_per_run=text).text
    job = Tab(boss, ADD_JOB, "[name=limit]").refused(name="nightly", kind="crawl", product=product.pk, limit=text)
    assert "is ambiguous" in job.text
    job.send(limit="1,000")
    assert Job.objects.get().options["limit"] == 1000


@pytest.mark.parametrize(("start", "stored"), [(9, (9, 0)), (0, (None, None))])
def test_crawl_hours_may_end_at_24(boss, make_product, start, stored):
    make_product(hours_from=1, hours_until=2)
    Tab(boss, "/admin/schedule/", "[name=days]").send(hours_from=start, hours_until=24)
    call_command("product", "add", "other", "--hours", f"{start}-24")
    assert list(Schedule.objects.values_list("hours_from", "hours_until")) == [stored, stored]


def test_an_address_needs_no_scheme(boss, make_product):
    product = make_product()
    Tab(boss, f"/admin/knugi/product/{product.pk}/change/", "[name=address]").send(address=" shop.test:8443/jp/")
    Tab(boss, "/admin/knugi/appsettings/", "[name=heartbeat_url]").send(heartbeat_url="ping.test/1")
    product.refresh_from_db()
    assert (product.address, AppSettings.load().heartbeat_url) == ("https://shop.test:8443/jp/", "https://ping.test/1")


@pytest.mark.parametrize(
    ("kind", "field", "flag"),
    [
        ("export", "result_url", "-r"),
        ("query", "sql", "--sql"),
        ("load", "source", "--source"),
        ("delete", "older_than", "--older-than"),
    ],
)
def test_a_missing_option_is_named_as_a_field_in_the_console_and_as_a_flag_in_the_command(
    boss, make_product, kind, field, flag
):
    product = make_product()
    errors = (
        Tab(boss, ADD_JOB, "[name=kind]").send(name="nightly", kind=kind, product=product.pk).context["form"].errors
    )
    assert list(errors) == [field]
    assert not re.search(r"[ (]--?[a-z]", errors[field][0])
    with pytest.raises(CommandError, match=f"^{flag}"):
        call_command("sched", "create", "nightly", "", "--type", kind, "--product", "shop")
