"""What the form of a job starts with, and how it shows an address."""

import pytest
from bs4 import BeautifulSoup

from knugi import api
from knugi.models import Task
from knugi.models.jobs import Job
from tests.admin.tabs import Tab

pytestmark = pytest.mark.usefixtures("clock")


def form_behind(client, address, words):
    link = BeautifulSoup(client.get(address).text, "html.parser").find("a", string=words)
    return Tab(client, link["href"], "[name=kind]")


def test_a_job_is_preset_to_the_product_and_the_kind_that_one_came_from(admin_client, shop, make_product, sites):
    second = make_product("second", sites(2).fill(1))
    api.crawl(second)
    form = form_behind(admin_client, f"/admin/knugi/job/?product_id={second.pk}", "Add a job")
    assert form.values["product"] == [str(second.pk)]
    form = form_behind(admin_client, f"/admin/report/?product_id={second.pk}", "Mail it each month with a job")
    assert [form.values[name] for name in ("product", "kind", "schedule")] == [
        [str(second.pk)],
        ["report"],
        ["0 9 1 * *"],
    ]


def test_a_query_over_all_products_belongs_to_none(admin_client, knugi, shop):
    form_behind(admin_client, "/admin/knugi/job/", "Add a job").send(name="sizes", kind="query", sql="SELECT 1")
    assert Job.objects.get().product is None
    for _ in range(2):
        api.run_job("sizes")
    api.create_job("tidy", "", "delete", product=shop, older_than="1 day")
    knugi("sched", "run", "tidy", at="06-05 00:00")
    assert Task.objects.filter(report__isnull=False).count() == 2


def test_a_member_of_several_products_has_to_choose(member, shop, make_product):
    editor = member("editor")
    assert form_behind(editor, "/admin/knugi/job/", "Add a job").values["product"] == [str(shop.pk)]
    make_product("second").members.add(editor.user)
    assert form_behind(editor, "/admin/knugi/job/", "Add a job").values["product"] == [""]


@pytest.mark.parametrize(("kind", "field"), [("export", "result_url"), ("load", "source")])
def test_an_editors_file_is_never_shown_as_a_server_path(member, admin_client, admin_user, shop, tmp_path, kind, field):
    editor = member("editor")
    page = Tab(editor, "/admin/knugi/job/add/", "[name=kind]").send(name="job", kind=kind, **{field: "out.xlsx"}).url
    (task,) = api.run_job("job")
    form = Tab(editor, page, "[name=kind]")
    assert form.values[field] == ["out.xlsx"]
    for address in (
        page,
        page.replace("change", "history"),
        "/admin/knugi/task/",
        f"/admin/knugi/task/{task.pk}/change/",
    ):
        answer = editor.get(address)
        assert answer.status_code == 200 and str(tmp_path) not in answer.text

    assert form.send(comment="Weekly").status_code == 302
    assert Tab(admin_client, page, "[name=kind]").send(owner=admin_user.pk).status_code == 302
    assert Job.objects.get().options[field] == f"{tmp_path}/exports/product-{shop.pk}/out.xlsx"
