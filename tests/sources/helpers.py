import io
from datetime import timedelta

import time_machine
from django.core.management import call_command
from django.utils import timezone

from knugi.models import Task
from knugi.net.urls import target_of
from knugi.workers.cron_pass import make_pass
from knugi.workers.foreground import run_now
from tests.support.sites import Answer, html


def import_urls(*args):
    """What the command told the user."""
    told = io.StringIO()
    call_command("import_urls", *map(str, args), stdout=told, stderr=told)
    return told.getvalue()


def pass_in(days):
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        make_pass(io.StringIO())


def xml(text):
    return Answer(text.encode(), headers={"Content-Type": "application/xml"})


def sitemap(site, *paths, lastmod=""):
    entries = "".join(f"<url><loc>{site.url(path)}</loc><lastmod>{lastmod}</lastmod></url>" for path in paths)
    return xml(f"<urlset>{entries}</urlset>")


def index(site, *paths):
    entries = "".join(f"<sitemap><loc>{site.url(path)}</loc></sitemap>" for path in paths)
    return xml(f"<sitemapindex>{entries}</sitemapindex>")


def feed(site, *paths, date=""):
    items = "".join(f"<item><link>{site.url(path)}</link><updated>{date}</updated></item>" for path in paths)
    return xml(f"<rss><channel>{items}</channel></rss>")


def links(*targets):
    return html(body="".join(f'<a href="{target}">link</a>' for target in targets))


def paths(product, **conditions):
    """Those of the current pages, in the order in which they were added."""
    urls = product.pages.filter(**{"retired": False} | conditions).order_by("id").values_list("url", flat=True)
    return ["/" + url.split("/", 3)[3] for url in urls]


def missing(product):
    """The paths of the pages that have left the source and are still watched."""
    return paths(product, unlisted_at__isnull=False)


def work():
    return run_now(Task.objects.live().get)


def errors(product):
    """Every error that it ever had, as its path or code and its state."""
    found = product.findings.filter(severity="error").order_by("id")
    return [(target_of(each.url) if each.page else each.code, each.state) for each in found]
