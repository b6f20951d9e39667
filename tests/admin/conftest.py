import json
from itertools import count

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from knugi import api
from tests.admin.filling import filled_shop  # noqa: F401
from tests.support.browser import console  # noqa: F401
from tests.support.sites import html


@pytest.fixture
def member(transactional_db):
    """`member("Editor", product)` is a logged-in client. Its `user` is staff, in that group and those products."""
    numbers = count(1)

    def make(group, *products):
        user = User.objects.create_user(f"user{next(numbers)}", is_staff=True)
        user.groups.set(Group.objects.filter(name=group))
        user.products.set(products)
        client = Client()
        client.force_login(user)
        client.user = user
        return client

    return make


@pytest.fixture
def boss(transactional_db, admin_client):
    """A superuser's client, with real commits."""
    return admin_client


class Shop:
    """A product of three item pages, crawled once while all was well."""

    PATHS = ("/items/1", "/items/2", "/%E5%95%86%E5%93%81/3")

    def __init__(self, site, make_product, name):
        self.site = site
        self.deploy()
        self.product = make_product(name, [site.url(path) for path in self.PATHS], address=site.origin)
        self.crawl()

    def deploy(self, paths=PATHS, price="1200", title="Acorn"):
        offer = {"@type": "Offer", "priceCurrency": "JPY"} | ({"price": price} if price else {})
        item = {"@context": "https://schema.org", "@type": "Product", "name": "Acorn", "offers": offer}
        item["image"] = "/acorn.jpg"
        head = f'<script type="application/ld+json">{json.dumps(item)}</script>'
        for path in paths:
            self.site.routes[path] = html(f"{title} {path[-1]}", head, "<h1>Acorn</h1>")

    def crawl(self):
        return api.crawl(self.product)

    def page(self, number):
        return self.product.pages.get(url=self.site.url(self.PATHS[number - 1]))


@pytest.fixture
def shop(site, make_product):
    return Shop(site, make_product, "acorn-shop")


@pytest.fixture
def broken_shop(shop):
    """The shop after a deploy that lost every price."""
    shop.deploy(price=None)
    shop.crawl()
    return shop
