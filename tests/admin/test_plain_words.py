"""Screens say what they leave out, and show nothing that only a program can read."""

from datetime import timedelta
from urllib.parse import urlencode

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from knugi import api
from knugi.models import RobotsVersion
from tests.support.web_api import share


@pytest.mark.parametrize(("added", "said"), [(198, None), (231, "Lines that are not shown: 33.")])
def test_a_long_change_to_robots_txt_says_that_it_is_cut(boss, shop, added, said):
    api.set_schedule(shop.product, spot_checks=True)
    for count in (0, added):
        rules = "".join(f"Disallow: /{number}\n" for number in range(count))
        RobotsVersion.objects.create(product=shop.product, origin=shop.site.origin, text=f"User-agent: *\n{rules}")
    page = boss.get(reverse("admin:spot_checks", args=[shop.product.pk])).text
    assert "<ins>+Disallow: /197</ins>" in page
    assert said in page if said else "is cut" not in page


def test_a_share_links_filters_are_in_words(boss, admin_user, shop):
    today = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    dates = urlencode({"seen_at__gte": today, "seen_at__lt": today + timedelta(days=1)})
    findings = f"product_id={shop.product.pk}&severity__exact=error&q=%E9%9D%B4&o=1"
    share(admin_user, "findings", findings)
    share(admin_user, "findings", "state=accepted&key=404")
    share(admin_user, "changes", f"{dates}&page={shop.page(1).pk}")
    assert "Severity: Error" in boss.get(f"/admin/api/?share=findings&{findings}").text
    with time_machine.travel(today + timedelta(days=2)):
        page = boss.get("/admin/api/").text
    for words in ("Product: acorn-shop", "Severity: Error", "Search: 靴", "State: Accepted", "Seen: Today", "Page: #"):
        assert words in page


def test_a_users_page_shows_no_part_of_the_hash(boss, admin_user):
    page = boss.get(f"/admin/auth/user/{admin_user.pk}/change/").text
    assert "Reset password" in page
    assert "algorithm" not in page and admin_user.password.rpartition("$")[2][:6] not in page
