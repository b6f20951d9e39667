import pytest
from django.core.exceptions import ValidationError

from knugi import api
from knugi.models import Product, Run, Task
from knugi.onboarding import add_site
from knugi.sources import importing
from knugi.workers.foreground import run_now
from tests.sources.helpers import index, paths, sitemap

pytestmark = pytest.mark.django_db(transaction=True)


def add_and_wait(address, **options):
    product, task = add_site("shop", address, "1,15", **options)
    api.set_schedule(product, interval_seconds=0)
    return product, run_now(lambda: task)


def test_a_new_site_gets_its_pages_and_a_first_crawl_within_the_cap(site, admin_user):
    api.set_cap(2)
    site.routes["/sitemap.xml"] = sitemap(site, "/a", "/b", "/c")
    product, task = add_and_wait(site.url("/sitemap.xml"), owner=admin_user)
    run = Run.objects.get(pk=task.output["run"])
    assert (run.total, run.trigger, run.owner, paths(product)) == (2, "manual", admin_user, ["/a", "/b", "/c"])
    assert (product.address, product.source.address) == (site.url("/"), site.url("/sitemap.xml"))


def test_a_slow_reading_gives_way_to_the_crawl_and_is_finished_later(site, monkeypatch):
    monkeypatch.setattr(importing, "HURRY_SECONDS", 0)
    site.routes = {"/sitemap.xml": index(site, "/1.xml", "/2.xml")}
    site.routes |= {"/1.xml": sitemap(site, "/", "/a"), "/2.xml": sitemap(site, "/b")}
    product, task = add_and_wait(site.origin)
    assert Run.objects.get(pk=task.output["run"]).total == 2
    run_now(Task.objects.live().filter(kind="import").get)
    assert (paths(product), Run.objects.count()) == (["/", "/a", "/b"], 1)


def test_no_address_means_no_task():
    product, task = add_site("shop", " ", [1])
    assert (product.schedule.days, task) == ([1], None)


def test_a_bare_host_name_is_taken_for_https_and_the_owner_can_see_the_product(django_user_model):
    editor = django_user_model.objects.create(username="editor", is_staff=True)
    product, _ = add_site("shop", "shop.test", [], editor)
    assert Product.objects.visible_to(editor).get().address == product.source.address == "https://shop.test/"


@pytest.mark.parametrize("address", ["/etc/hosts", "file:///etc/hosts", "https://a:b@shop.test/"])
def test_a_bad_address_saves_nothing(address):
    with pytest.raises(ValidationError) as raised:
        add_site("shop", address, [])
    assert (list(raised.value.message_dict), Product.objects.count()) == (["address"], 0)
