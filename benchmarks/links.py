"""What a large site's links add to the database, and what reviewing them costs. Nothing is fetched."""

import random
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness import Cost, Knugi, measure, report

SITE = "https://shop.example"
# Of a page's 150 links. The others lead to items that are picked at random.
MENU, FOOTER, LINKS = 70, 30, 150
_WORDS = ("くぬぎ", "薪", "どんぐり", "乾燥", "広葉樹", "送料無料", "oak", "acorn", "timber", "bark")


def links(options: Namespace) -> None:
    seconds = []
    for count in (5000, 50_000):
        with _site(count) as knugi:
            sizes = [knugi.used_bytes()]
            _call(knugi, "store()")
            cost, small = _call(knugi, "review()"), _call(knugi, "review()")
            sizes.append(knugi.used_bytes())
            _call(knugi, "store(every=10)")
            each, again = (sizes[1] - sizes[0]) / count, knugi.used_bytes() - sizes[1]
            lookup = float(knugi.output("shell", "-v0", "-c", "from benchmarks.links import look_up; look_up()"))
        seconds.append(cost.cpu_seconds)
        report(
            f"links of {count} pages",
            f"{each:.0f} bytes a page, and {again} for unchanged pages; {_costs(cost, small)}; "
            f"who links to a page in {lookup * 1000:.0f} ms",
            each < 3000 and not again and cost.cpu_seconds < 30 and cost.megabytes < 300,
        )
    report("links", f"{seconds[1] / seconds[0]:.1f} times the CPU for ten times the pages")
    with _site(50_000) as knugi:
        _call(knugi, "store(distinct=True)")
        cost, small = _call(knugi, "review()"), _call(knugi, "review()")
    report(f"50000 pages with {LINKS} distinct links each", _costs(cost, small), cost.megabytes < 500)


@contextmanager
def _site(count: int) -> Iterator[Knugi]:
    with Knugi() as knugi:
        knugi.add([_url(number) for number in range(count)])
        knugi.sql("UPDATE pages SET checked_at = datetime('now'), status = 200, verdict = 'indexable'")
        yield knugi


def _call(knugi: Knugi, call: str) -> Cost:
    return measure(
        [sys.executable, "manage.py", "shell", "-c", f"from benchmarks import links; links.{call}"], knugi.env
    )


def _costs(whole: Cost, small: Cost) -> str:
    return (
        f"reviewed in {whole.cpu_seconds:.1f} s of CPU ({whole.seconds:.1f} s) and {whole.megabytes:.0f} MB, "
        f"and after a run of five in {small.cpu_seconds:.1f} s and {small.megabytes:.0f} MB"
    )


def store(every: int = 1, *, distinct: bool = False) -> None:
    """As a crawl stores what it has read. This and the next two run in Knugi's shell."""
    from knugi.db.bulk import batched
    from knugi.db.locking import exclusive
    from knugi.extract.link_list import pack
    from knugi.links.storing import new_links, save_links, stored_links
    from knugi.models import Page

    count = Page.objects.count()
    items = [("link", _url(n), " ".join(random.Random(n).choices(_WORDS, k=3)) + f" {n}", False) for n in range(count)]
    assets = [("stylesheet", f"{SITE}/site.css", "", False), ("script", f"{SITE}/app.js", "", False)]

    def links_of(page: Page) -> list[tuple[str, str, str, bool]]:
        if distinct:  # as the filters of a shop's shelves are
            return [("link", f"{page.url}?colour={n}", str(n), False) for n in range(LINKS)]
        picked = random.Random(page.pk).sample(range(MENU + FOOTER, count), LINKS - MENU - FOOTER)
        image = ("image", f"{SITE}/images/{page.pk}.jpg", "", False)
        return [*assets, *items[:MENU], *(items[n] for n in picked), *items[MENU : MENU + FOOTER], image]

    for pages in batched(list(Page.objects.only("product", "url", "checked_at").order_by("id"))[::every]):
        stored, changed = stored_links([page.pk for page in pages]), []
        for page in pages:
            assert page.checked_at
            changed.append(new_links(page, pack(links_of(page)), stored.get(page.pk), page.checked_at, comparable=True))
        with exclusive():
            save_links([each for each in changed if each])


def review() -> None:
    """After a run of five pages. The first review of a site takes all of it."""
    from knugi.crawl.runs import new_run
    from knugi.links.index import index_links
    from knugi.links.reviewing import review_links
    from knugi.models import Page, Result, Schedule

    run = new_run(Schedule.objects.get(), done=5)
    for page in Page.objects.order_by("-id")[:5]:
        state = {"checked_at": page.checked_at, "verdict": page.verdict, "elapsed_ms": 0, "size": 0}
        Result.objects.create(run=run, page=page, product=run.product, **state)
    index_links(run.product.pk, lambda: None)
    assert review_links(run, lambda: None)


def look_up() -> None:
    from knugi.links.lookup import links_to
    from knugi.models import Product

    product, started = Product.objects.get(), time.process_time()
    assert links_to(product.pk, _url(1000), 20).pages
    print(time.process_time() - started)


def _url(number: int) -> str:
    return f"{SITE}/items/oak-firewood-{number}" if number else f"{SITE}/"
