"""A shop that is crawled on chosen days of 2030. Import the `story` fixture into a conftest.py."""

from datetime import datetime

import pytest
import time_machine

from knugi import api
from tests.support.sites import html

NOINDEX = '<meta name="robots" content="noindex">'


class Story:
    def __init__(self, site, product, traveller):
        self.site, self.product, self._traveller = site, product, traveller

    def at(self, time):
        """Such as "06-02 03:00", in Tokyo."""
        self._traveller.move_to(datetime.fromisoformat(f"2030-{time}+09:00"))

    def crawl(self, time, noindex=(), head=""):
        self.at(time)
        for n in range(4):
            tags = f'<meta name="description" content="About {n}">{head}{NOINDEX if n in noindex else ""}'
            self.site.routes[f"/{n}"] = html(f"Page {n}", tags, f"<h1>Page {n}</h1>")
        return api.crawl(self.product)

    def delete_results(self):
        api.create_job("tidy", "", "delete", older_than="1 day")
        api.run_job("tidy")


@pytest.fixture
def story(site, make_product):
    with time_machine.travel(datetime.fromisoformat("2030-05-20 00:00+09:00")) as traveller:
        product = make_product(urls=[site.url(f"/{n}") for n in range(4)], days="none", check_links="none")
        yield Story(site, product, traveller)
