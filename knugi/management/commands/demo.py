import socket
import sys
from argparse import ArgumentParser
from datetime import date, timedelta
from typing import Any
from urllib.parse import urljoin

import time_machine
from django.conf import settings
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from knugi import api
from knugi.demo.catalogue import CLICKS, FEW_CLICKS, SHOP
from knugi.demo.folder import is_throwaway
from knugi.demo.pages import deploy_badly, hide_teas, tamper
from knugi.demo.shop import Shop, open_shop
from knugi.management.base import KnugiCommand
from knugi.messages import Refusal
from knugi.models import Product
from knugi.monthly_report.months import month_before
from knugi.operations.installing import ADMIN, set_up
from knugi.operations.serving import DEFAULT_BIND, serve
from knugi.products import change_product
from knugi.search_console.storing import DayRow, PageRow, store_days, store_pages
from knugi.search_console.thresholds import CLICK_DAYS
from knugi.timing.days import day_span
from knugi.workers.cron_pass import make_pass

# Each weekday's clicks against the average, from Monday on.
_WEEK = (0.9, 0.85, 0.9, 0.95, 1.0, 1.25, 1.15)


class Command(KnugiCommand):
    help = "Crawl a sample shop through a bad deploy and an intruder, and open the console. Your own data is untouched."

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
        """Some crawls from the start of last month until yesterday. Its teas were noindex for two of those days."""
        today = timezone.localdate()
        first = month_before(today)
        start = day_span(first, timezone.get_current_timezone())[0] + timedelta(hours=9)
        with time_machine.travel(start.timestamp()) as clock:
            product = api.add_product(SHOP["en"], address=shop.origin, days="none", interval_seconds=0)
            call_command("import_urls", product.name, f"{shop.origin}/sitemap.xml", stdout=sys.stderr)
            self.tell(f"Crawling it with the clock set back, from {first} on.")
            for days in (0, 7, 9, (today - first).days - 1):
                clock.move_to((start + timedelta(days=days)).timestamp())
                hide_teas(shop.pages, hidden=days == 7)
                api.crawl(product)
        _store_clicks(shop, product, first, today - timedelta(days=1))
        return product

    def _crawl_today(self, shop: Shop, product: Product) -> None:
        deploy_badly(shop.pages)
        tamper(shop.pages)
        # So that the console opens soon, second looks, the browser and discovery begin with the next pass.
        retries, today = product.schedule.retries, timezone.localdate().day
        api.set_schedule(product, days=[today], spot_checks=True, browser_check=False, retries=0)
        self.tell("Then came a bad deploy and an intruder. Today is its run day, so a pass crawls and spot-checks it:")
        make_pass(sys.stderr, by_serve=True)
        change_product(product, browser_check=True, discover=True, retries=retries)

    def _welcome(self, address: str, password: str) -> None:
        self.stdout.write(f"\nSee what broke: {urljoin(address, reverse('admin:inbox'))}")
        self.stdout.write(f"Username: {ADMIN}\nPassword: {password}\n\n")
        self.stdout.flush()
        self.tell(f"What the deploy changed: {urljoin(address, reverse('admin:site_changes'))}")
        self.tell(f"Last month's report: {urljoin(address, reverse('admin:monthly_report'))}")
        self.tell(f"Ctrl-C ends the demo and deletes its data folder, {settings.DATA_DIR}")


def _store_clicks(shop: Shop, product: Product, first: date, last: date) -> None:
    """As if a download from Search Console had been read."""
    pages = [PageRow(shop.origin + path, CLICKS.get(path, FEW_CLICKS), None) for path in shop.pages]
    usual = sum(page.clicks for page in pages) / CLICK_DAYS
    days = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
    store_days(product, [DayRow(day, round(usual * _WEEK[day.weekday()]), None) for day in days], start=first, end=last)
    store_pages(product, pages, start=last - timedelta(days=CLICK_DAYS - 1), end=last, from_download=True)


def free_bind() -> str:
    host, _, usual = DEFAULT_BIND.partition(":")
    try:
        probe = socket.create_server((host, int(usual)))
    except OSError:
        probe = socket.create_server((host, 0))
    with probe:
        return f"{host}:{probe.getsockname()[1]}"
