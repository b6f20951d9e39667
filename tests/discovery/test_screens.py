from django.contrib.auth.models import Group

from knugi.models import Product
from knugi.models.discovery import Discovery
from tests.discovery.blog import NOINDEX, page
from tests.sources.helpers import import_urls, links, pass_in, paths
from tests.support.sites import html


def test_the_screen_shows_what_was_found_and_what_was_left_out_and_why(blog, site, admin_client):
    screen = f"/admin/discovery/?product_id={blog.product.pk}"
    assert "appear after the product’s next run" in admin_client.get(screen).text
    site.routes["/login"] = page("Log in", head=NOINDEX)
    blog.link_from_front("/login", *(f"/post/1?replytocom={number}" for number in range(3)))
    pass_in(0)
    shown = admin_client.get(screen).text
    for words in ("Discovered pages (10)", "Was noindex when it was found (1)", "/login", "and no page (3)"):
        assert words in shown


def test_the_switch_can_be_sent_twice_and_off_leaves_a_site_without_a_sitemap_its_pages(
    make_product, site, admin_client
):
    product = make_product()
    site.routes = {"/": links("/a"), "/a": html()}
    import_urls("shop", site.origin)
    screen = f"/admin/discovery/?product_id={product.pk}"
    assert "An import follows links" in admin_client.get(screen).text
    for wish in ("on", "on", "off", "off"):
        assert f"Discovery is {wish}" in admin_client.post(screen, {"discover": wish}, follow=True).text
    pass_in(1)
    assert (paths(product), Discovery.objects.count()) == (["/", "/a"], 0)


def test_the_dashboards_offer_reaches_only_an_editors_own_products(make_product, client, django_user_model):
    own, _ = make_product(urls=["https://shop.test/"]), make_product("other")
    editor = django_user_model.objects.create(username="editor", is_staff=True)
    editor.groups.add(Group.objects.get(name="Editor"))
    own.members.add(editor)
    client.force_login(editor)
    offer = "Switch on discovery for these products"
    assert offer in client.get("/admin/").text
    assert offer not in client.post("/admin/discovery/all/", follow=True).text
    assert list(Product.objects.filter(discover=True)) == [own]
