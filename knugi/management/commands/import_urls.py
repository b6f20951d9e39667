import sys
from argparse import ArgumentParser
from typing import Any

from knugi.management.base import KnugiCommand
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
from knugi.models.sources import Source
from knugi.sources.import_request import ImportRequest
from knugi.sources.retirement import missing_pages
from knugi.sources.syncing import drop_source, retire_missing, set_patterns, start_sync
from knugi.workers.foreground import require_success
from knugi.workers.importing import import_now


class Command(KnugiCommand):
    help = "Add URLs to a product from a file, a sitemap, a feed or a site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        # With nargs="?", argparse would not find a SOURCE that comes after an option.
        parser.add_argument(
            "source",
            metavar="SOURCE",
            help="a file, - for standard input, s3://, sftp://, or the URL of a sitemap, feed or site",
        ).required = False
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--sync", action="store_true", help="read the kept source now")
        what.add_argument("--drop-source", action="store_true", help="stop syncing; the pages stay")
        what.add_argument(
            "--retire-missing", action="store_true", help="confirm that the pages which left the source may be retired"
        )
        what.add_argument("--show", action="store_true", help="print the source, its patterns and missing pages")
        parser.add_argument("--column", default="", help="the column of URLs: its header, letter or number")
        parser.add_argument("--encoding", default="", metavar="NAME", help="such as Shift_JIS, if the guess is wrong")
        parser.add_argument("--follow-links", action="store_true", help="follow links even if there is a sitemap")
        parser.add_argument("--dry-run", action="store_true", help="say what would be added, and add nothing")
        parser.add_argument("--keep", action="store_true", help="read SOURCE again on every run day")
        for name in ("include", "exclude"):
            parser.add_argument(
                f"--{name}",
                action="append",
                metavar="PATTERN",
                help=f"replace the product's {name} patterns; repeat it for more, or give '' for none",
            )

    def handle(self, **options: Any) -> None:
        product = Product.objects.find(options["product"])
        how = {name: options[name] for name in ("column", "encoding", "follow_links", "keep", "dry_run")}
        patterns = {name: "\n".join(options[name]) for name in ("include", "exclude") if options[name]}
        source, request = options["source"], None
        if source is not None and (options["sync"] or options["drop_source"] or options["retire_missing"]):
            raise Refusal("--sync, --drop-source and --retire-missing take no SOURCE.")
        if source is not None:
            request = ImportRequest(product, sys.stdin.buffer if source == "-" else source, files=True, **how)
        elif any(how.values()):
            raise Refusal("--column, --encoding, --follow-links, --keep and --dry-run need a SOURCE.")
        if patterns and options["dry_run"]:
            raise Refusal("A dry run saves no patterns. Set them first, in a call without a SOURCE.")
        if patterns:
            set_patterns(product, **patterns)
        if options["drop_source"]:
            drop_source(product)

        if request:
            self._report(import_now(request.start))
        elif options["retire_missing"]:
            self.tell(Message("Pages retired: %(count)s.", count=retire_missing(product)))
            self._report(import_now(lambda: start_sync(product)))
        elif options["sync"]:
            self._report(import_now(lambda: start_sync(product)))
        elif patterns or options["drop_source"] or options["show"]:
            self._show(Source.of(product))
        else:
            raise Refusal("Name a SOURCE: a file, - for standard input, or the URL of a sitemap, feed or site.")

    def _report(self, task: Task) -> None:
        for line in task.lines.all():
            self.tell(line)
        require_success(task)

    def _show(self, source: Source) -> None:
        self.stdout.write(f"source: {source.address or 'none'}")
        if source.encoding:
            self.stdout.write(f"encoding: {source.encoding}")
        for name in ("include", "exclude"):
            for pattern in getattr(source, name).splitlines():
                self.stdout.write(f"{name}: {pattern}")
        for url in missing_pages(source.product_id).order_by("url").values_list("url", flat=True):
            self.stdout.write(f"missing: {url}")
