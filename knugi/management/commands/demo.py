import socket
import sys
from argparse import ArgumentParser
from datetime import timedelta
from typing import Any
from urllib.parse import urljoin

import time_machine
from django.conf import settings
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from knugi import api
from knugi.demo.catalogue import SHOP
from knugi.demo.folder import is_throwaway
from knugi.demo.pages import deploy_badly, hide_teas
from knugi.demo.shop import Shop, open_shop
from knugi.management.base import KnugiCommand
from knugi.messages import Refusal
from knugi.models import Product
from knugi.monthly_report.months import month_before
from knugi.operations.installing import ADMIN, set_up
from knugi.operations.serving import DEFAULT_BIND, serve
from knugi.timing.days import day_span
from knugi.workers.cron_pass import make_pass


class Command(KnugiCommand):
    help = "Crawl a sample shop over weeks and a bad deploy, and open the console on it. Your own data is untouched."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", metavar="HOST:PORT", help=f"default: {DEFAULT_BIND}, or else a free port")

    def handle(self, **options: Any) -> None:
        if not is_throwaway(settings.DATA_DIR):
            raise Refusal("The demo needs a process of its own. Start it with: knugi demo")
        password = set_up() or "the one in KNUGI_ADMIN_PASSWORD"
        with open_shop() as shop:
            self.tell(f"The sample shop is at {shop.origin}/")
            self._crawl_today(shop, self._crawl_past_weeks(shop))
            serve(options["bind"] or free_bind(), lambda address: self._welcome(address, password), cron=True)

    def _crawl_past_weeks(self, shop: Shop) -> Product:
        """Some crawls since the start of last month, in which its teas were noindex for two days."""
        today = timezone.localdate()
        first = month_before(today)
        start = day_span(first, timezone.get_current_timezone())[0] + timedelta(hours=9)
        with time_machine.travel(start.timestamp()) as clock:
            product = api.add_product(SHOP["en"], address=shop.origin, days="none", interval_seconds=0)
            call_command("import_urls", product.name, f"{shop.origin}/sitemap.xml", stdout=sys.stderr)
            self.tell(f"Crawling it with the clock set back, from {first} on.")
            for days in (0, 7, 9, *range(21, (today - first).days, 14)):
                clock.move_to((start + timedelta(days=days)).timestamp())
                hide_teas(shop.pages, hidden=days == 7)
                api.crawl(product)
        return product

    def _crawl_today(self, shop: Shop, product: Product) -> None:
        api.set_days(product, [timezone.localdate().day])
        self.tell("Today is its run day, so a pass crawls it:")
        make_pass(sys.stderr, by_serve=True)
        deploy_badly(shop.pages)
        run = api.crawl(product)
        errors = product.findings.open_errors().count()
        self.tell(f"Then came a bad deploy. Another crawl of its {run.done} pages found {errors} errors.")

    def _welcome(self, address: str, password: str) -> None:
        self.stdout.write(f"\nSee what broke: {urljoin(address, reverse('admin:inbox'))}")
        self.stdout.write(f"Username: {ADMIN}\nPassword: {password}\n\n")
        self.stdout.flush()
        self.tell(f"Last month's report: {urljoin(address, reverse('admin:monthly_report'))}")
        self.tell(f"Ctrl-C ends the demo and deletes its data folder, {settings.DATA_DIR}")


def free_bind() -> str:
    host, _, usual = DEFAULT_BIND.partition(":")
    try:
        probe = socket.create_server((host, int(usual)))
    except OSError:
        probe = socket.create_server((host, 0))
    with probe:
        return f"{host}:{probe.getsockname()[1]}"
