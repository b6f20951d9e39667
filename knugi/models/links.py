"""Each page's links as it was last read, and what is known of their targets. Rows are overwritten, never piled up."""

from django.db import models

from knugi.models.pages import Page
from knugi.models.products import Product, ScopedQuerySet
from knugi.models.queue import Host
from knugi.models.tasks import Run


class LinkBlock(models.Model):
    """A stretch of links that any number of a product's pages share. `extract.link_list` has the format."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="+", db_index=False)
    digest = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        db_table = "link_blocks"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "digest"], name="link_block_stored_once")]

    def __str__(self) -> str:
        return str(self.digest)


class PageLinks(models.Model):
    """Of the last answer that was the page itself. When they change the row is replaced, so it gets a higher id."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="page_links")
    page = models.OneToOneField(Page, models.CASCADE, related_name="links")
    changed_at = models.DateTimeField()
    # A `LinkList`'s digests and targets.
    blocks = models.BinaryField()
    targets = models.BinaryField()
    # The targets that the page has gained lately, each with the time.
    gained = models.BinaryField(default=b"")
    # A `LinkList`'s odd_files.
    odd_files = models.BigIntegerField(null=True)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "page_links"
        default_permissions = ()

    def __str__(self) -> str:
        return f"links of page {self.page_id}"


class LinkIndex(models.Model):
    """Some hashes of the targets in a segment of a product's `PageLinks`. See `links/index.py`."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="+", db_index=False)
    # The first byte of each of the hashes.
    bucket = models.SmallIntegerField()
    # The segment is the rows with ids between these.
    after = models.BigIntegerField()
    up_to = models.BigIntegerField()
    # Their other three bytes, joined.
    hashes = models.BinaryField()

    class Meta:
        db_table = "link_index"
        default_permissions = ()
        indexes = [models.Index(fields=["product", "bucket", "up_to"], name="link_index_by_bucket")]

    def __str__(self) -> str:
        return f"bucket {self.bucket} of links up to {self.up_to}"


class PagePosition(models.Model):
    """Where a page stood among the site's links at the last review."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="position")
    # From the front page. Null when no links lead from there to it.
    clicks = models.IntegerField(null=True)
    # Another page has linked to it at some time.
    was_linked = models.BooleanField()
    # The id of one page that links to it now, or -1 for a page that is not in the list.
    linked_from = models.BigIntegerField(null=True, db_index=True)
    # No listed page links to it, and the others have yet to be searched. It is the time of the review before.
    sought_since = models.DateTimeField(null=True)

    class Meta:
        db_table = "page_positions"
        default_permissions = ()
        indexes = [
            models.Index(fields=["sought_since"], condition=models.Q(sought_since__isnull=False), name="sought_pages")
        ]

    def __str__(self) -> str:
        return f"position of page {self.pk}"


class ListChange(models.Model):
    """A page that has left the product's list or come back to it. The next review of links deletes the row."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="list_changes")
    # No foreign key, since the page may have been deleted.
    page = models.BigIntegerField()
    url = models.CharField(max_length=2048)

    class Meta:
        db_table = "list_changes"
        default_permissions = ()

    def __str__(self) -> str:
        return self.url


class LinkTarget(models.Model):
    """An address that has been chosen for a check. It is not itself a page of the product."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="link_targets", db_index=False)
    url = models.CharField(max_length=2048)
    # When it was last asked for, even if that told nothing.
    checked_at = models.DateTimeField(null=True)
    # The last `TargetAnswer` that told something.
    answer = models.JSONField(null=True)
    # When it last worked, and when Googlebot was last allowed it.
    good_at = models.DateTimeField(null=True)
    allowed_at = models.DateTimeField(null=True)
    # The start of the run that found it at fault. A page that was read before then may have stopped pointing at it.
    failing_since = models.DateTimeField(null=True)
    # The `path_hash` of the address that it redirects to.
    destination = models.BigIntegerField(null=True)

    class Meta:
        db_table = "link_targets"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "url"], name="one_target_per_url")]
        indexes = [
            models.Index(fields=["product", "checked_at"], name="targets_by_check"),
            models.Index(
                fields=["product", "destination"],
                condition=models.Q(destination__isnull=False),
                name="targets_by_destination",
            ),
        ]

    def __str__(self) -> str:
        return self.url


class QueuedCheck(models.Model):
    """A target that a run has yet to check."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="queued_checks")
    target = models.ForeignKey(LinkTarget, models.CASCADE, related_name="queued")
    host = models.ForeignKey(Host, models.PROTECT, related_name="queued_checks")
    kind = models.CharField(max_length=10)
    failures = models.SmallIntegerField(default=0)
    not_before = models.FloatField(default=0)

    class Meta:
        db_table = "link_queue"
        default_permissions = ()

    def __str__(self) -> str:
        return f"target {self.target_id} of run {self.run_id}"


class RunChecks(models.Model):
    """A run's account of its link checks."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="checks")
    queued = models.IntegerField(default=0)
    done = models.IntegerField(default=0)
    # How many pages the run had crawled when its last checks were chosen. A pass may give it more afterwards.
    chosen_after = models.IntegerField(default=0)
    # It has looked again for lost links, on the front page and the largest pages one click from it.
    hubs_read = models.BooleanField(default=False)
    # How many pages it had crawled when its links were last reviewed.
    reviewed_after = models.IntegerField(default=0)
    # How many more unlisted pages it may read, once it has begun to.
    searches_left = models.IntegerField(null=True)

    class Meta:
        db_table = "run_checks"
        default_permissions = ()

    def __str__(self) -> str:
        return f"checks of run {self.pk}"


class LinkSummary(models.Model):
    """What the reviews of a product's links have counted for its screen, and where the next one goes on."""

    product = models.OneToOneField(Product, models.CASCADE, primary_key=True, related_name="+")
    # The targets that the product's setting has Knugi ask for, and those of them that have been checked.
    targets = models.IntegerField(default=0)
    checked = models.IntegerField(default=0)
    # The other hosts that its pages use, each with its number of files and of links.
    hosts = models.JSONField(default=list)
    # Linked pages that are not in the list, the most linked first.
    unlisted = models.JSONField(default=list)

    # When the last review began, and the highest ids of a `Result` and of `PageLinks` then.
    reviewed_at = models.DateTimeField(null=True)
    last_result = models.BigIntegerField(default=0)
    last_links = models.BigIntegerField(default=0)
    # Those of the product's pages. Null before the first review.
    origins = models.JSONField(null=True)
    # At the last review of the whole site: the number of pages with links, and the product's settings.
    pages = models.IntegerField(default=0)
    basis = models.JSONField(default=list)
    # Whether the front page linked to another then. Null when the list had none.
    front_leads_on = models.BooleanField(null=True)
    crawled_since = models.IntegerField(default=0)
    # Whether a page is unlinked can be told only when the pages that have never been read have been.
    awaits_pages = models.BooleanField(default=False)
    # By address, the timestamp at which a spot check saw pages drop a broken target. Older readings do not count.
    dropped = models.JSONField(default=dict)
    # The unlisted pages at which a search for links to a page begins, and the state of the one that is under way.
    hubs = models.JSONField(default=list)
    search = models.JSONField(null=True)

    class Meta:
        db_table = "link_summaries"
        default_permissions = ()

    def __str__(self) -> str:
        return f"links of product {self.pk}"
