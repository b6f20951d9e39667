import pytest

from knugi import api
from knugi.groups import sorting
from knugi.groups.sorting import sort_into_groups
from knugi.messages import Refusal
from tests.support.sites import html

SHOP = "https://shop.example"


def sizes(product):
    return {str(group or "other"): pages for group, pages, _errors in api.page_groups(product)}


def groups_of(product):
    return dict(product.pages.values_list("url", "group"))


@pytest.fixture
def shop(make_product):
    paths = ["/", *(f"/{section}/{n}" for section in ("item", "商品") for n in range(4))]
    product = make_product(urls=[SHOP + path for path in paths])
    sort_into_groups(product)
    return product


def test_new_pages_join_and_a_new_section_or_host_forms_a_group(shop):
    before = groups_of(shop)
    api.add_urls(shop, [f"{SHOP}/item/new", *(f"{SHOP}/news/{n}" for n in range(3))])
    api.add_urls(shop, [f"https://shop.example.org/item/{n}" for n in range(3)])
    sort_into_groups(shop)
    assert sizes(shop) == {"/item/*": 5, "/商品/*": 4, "/news/*": 3, "shop.example.org/item/*": 3, "other": 1}
    assert before.items() <= groups_of(shop).items()


def test_with_nothing_new_it_costs_one_query(shop, django_assert_num_queries):
    with django_assert_num_queries(1):
        sort_into_groups(shop)


def test_retired_pages_get_their_group_again_when_they_come_back(shop):
    items = shop.pages.filter(url__contains="/item/")
    items.update(retired=True)
    api.add_urls(shop, f"{SHOP}/about")
    sort_into_groups(shop)
    assert sizes(shop) == {"/商品/*": 4, "other": 2}
    items.update(retired=False)
    sort_into_groups(shop)
    assert sizes(shop)["/item/*"] == 4


def test_a_flat_site_is_split_by_layout_and_stays_so_through_a_redesign_and_a_failure(site, make_product):
    kinds = dict.fromkeys(("oak", "elm", "fir", "ash"), "post") | dict.fromkeys(("news", "tips", "tags"), "listing")

    def deploy(theme):
        for name, kind in kinds.items():
            site.routes[f"/{name}"] = html(name, "", f'<div class="{theme}-{kind}"><h1>{name}</h1></div>')

    deploy("old")
    product = make_product(urls=[site.url(f"/{name}") for name in kinds])
    api.crawl(product)
    assert sizes(product) == {"/*": 4, "/* (/news, …)": 3}
    before = groups_of(product)

    kinds["more"] = "listing"
    deploy("new")
    del site.routes["/tips"]
    api.add_urls(product, site.url("/more"))
    api.crawl(product)
    assert groups_of(product) == before | {site.url("/more"): before[site.url("/news")]}


def test_named_groups_win_at_once_and_the_longer_pattern_first(shop):
    api.name_group(shop, "First", "/item/1$")
    api.name_group(shop, "Items", "/item/*")
    assert sizes(shop) == {"Items": 3, "First": 1, "/商品/*": 4, "other": 1}
    api.name_group(shop, "Items", "商品")
    api.remove_group(shop, "First")
    assert sizes(shop) == {"Items": 4, "/item/*": 4, "other": 1}


def test_a_sort_that_a_user_overtakes_undoes_nothing(shop, monkeypatch):
    def name_meanwhile(pages, known):
        monkeypatch.undo()
        sorting.place(pages, known)
        api.name_group(shop, "New", "/item/new")

    api.add_urls(shop, f"{SHOP}/item/new")
    monkeypatch.setattr(sorting, "place", name_meanwhile)
    sort_into_groups(shop)
    assert sizes(shop)["New"] == 1


@pytest.mark.parametrize(
    ("name", "pattern", "cause"),
    [(" ", "/a", "name is one line"), ("a\nb", "/a", "name is one line"), ("A", "^/a", "regular"), ("B", "/x", "“X”")],
)
def test_a_bad_group_is_refused(shop, name, pattern, cause):
    api.name_group(shop, "X", "/x")
    with pytest.raises(Refusal, match=cause):
        api.name_group(shop, name, pattern)
    assert shop.page_groups.named().count() == 1
