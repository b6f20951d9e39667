import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.alerts.dispatch import send_alerts
from tests.support.browser import console  # noqa: F401
from tests.support.mail import MailServer
from tests.support.sites import html, text

SECRET_PATH = "/services/T000/s3cret-path"


class Receiver:
    """A webhook's far end."""

    def __init__(self, site):
        self.site = site
        self.url = site.url(SECRET_PATH)
        self.answer(text("ok"))

    def answer(self, route):
        self.site.routes[SECRET_PATH] = route

    def take(self):
        """The payloads that have come since the last call."""
        hits, self.site.log[:] = list(self.site.log), []
        return [json.loads(hit.body) for hit in hits]

    def news(self):
        """The same, each as its (kind, code, key, count)s."""
        return [
            [(part["kind"], c["code"], c["key"], c["count"]) for part in alert["sections"] for c in part["causes"]]
            for alert in self.take()
        ]


@pytest.fixture
def receiver(sites):
    return Receiver(sites(9))


@pytest.fixture
def shop(site, make_product):
    """Five sound pages, /p/0 to /p/4, that have had their first crawl."""
    product = make_product("shop", site.fill(5))
    api.crawl(product)
    return product


@pytest.fixture
def channel(shop, receiver):
    return add_channel(shop, "webhook", receiver.url)


@pytest.fixture
def mail_server(settings):
    with MailServer() as server:
        server.use(settings)
        yield server


@pytest.fixture
def clock():
    """Noon, so that no test meets midnight."""
    with time_machine.travel(timezone.localtime().replace(hour=12)) as traveller:
        yield traveller


@pytest.fixture
def deploy(site):
    def deploy(product, answer, *numbers):
        site.routes.update({f"/p/{number}": answer or html(f"/p/{number}") for number in numbers})
        api.crawl(product)

    return deploy


@pytest.fixture
def heard(receiver, clock):
    """The subjects of the messages since the last call, once some hours have passed and a round has been made."""

    def heard(hours=0):
        clock.shift(timedelta(hours=hours))
        send_alerts()
        heard.alerts = receiver.take()
        heard.causes = [cause for alert in heard.alerts for part in alert["sections"] for cause in part["causes"]]
        return [alert["subject"].removeprefix("[Knugi] shop: ") for alert in heard.alerts]

    return heard
