"""A name of the greatest length pushes no column of any list out of sight."""

from django.contrib.auth.models import Group, User

from knugi import api
from knugi.history import acting_as
from knugi.models import Product
from tests.admin.test_looks import busy, screens  # noqa: F401

_TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll(":has(> table)")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText.slice(0, 60))"""


def test_every_list_fits_a_desktop(console, boss, admin_user, make_product, busy):  # noqa: F811
    name, product = "W" * 100, Product.objects.get()
    User.objects.update(username=name, email=f"{name}@shop.example")
    former = User.objects.create_user(f"{name}2", is_staff=True)
    former.groups.add(Group.objects.create(name=name))
    product.members.add(former)
    api.create_job(name, "", "crawl", product=product, owner=former, after=api.list_jobs().get())
    with acting_as(former):
        api.create_token(former, name)
    product.members.clear()
    make_product("あ" * 100)
    console.log_in(admin_user)
    found = screens(boss)
    assert {"index", "knugi_job_changelist", "auth_user_changelist", "history", "handover"} <= found.keys()
    too_wide = {address: console.open(address).evaluate(_TOO_WIDE) for address in found.values()}
    assert {address: boxes for address, boxes in too_wide.items() if boxes} == {}
