"""Importing here and now, for a command or the shell. One that follows links goes on to the crawl that does so."""

from collections.abc import Callable

from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Product, Task
from knugi.sources.summary import ImportSummary
from knugi.timing.shares import hourly_allowance
from knugi.workers.foreground import run_now

# Someone waits for this crawl, so it reads no more pages than these, or than its interval allows in half an hour.
MOST_PAGES = 1000


def import_now(create: Callable[[], Task]) -> Task:
    """Returns the import when all has ended, however it ended."""
    task = run_now(create)
    if task.state != Task.State.SUCCEEDED or task.is_preview or not ImportSummary.of(task).start_page:
        return task
    product = Product.objects.find(task.product_id or 0)
    limit = min(MOST_PAGES, (hourly_allowance(product.schedule.interval_seconds) or 2 * MOST_PAGES) // 2 or 1)
    if product.pages.current().exists():
        run = run_now(lambda: start_run(product, limit=limit))
        found = product.pages.current().filter(discovered=True, added_at__gte=task.created_at)
        count, unread = found.count(), found.filter(checked_at=None).count()
        with exclusive():
            task.output |= {"added": task.output["added"] + count, "run": run.pk}
            task.save(update_fields=["output"])
            task.log(
                Message("Links were followed on %(read)s pages. Pages found: %(count)s.", read=run.done, count=count)
            )
            if unread:
                task.log(Message("The site may have more. The next crawls go on from there."))
    return task
