"""The task that compares."""

from knugi.comparisons.comparing import Comparer
from knugi.comparisons.fetching import SiteFetcher
from knugi.comparisons.mirror import Mirror, staging_root
from knugi.comparisons.sampling import ComparisonSample
from knugi.comparisons.staging_only import drop_noindex_header
from knugi.messages import Refusal
from knugi.models import Product
from knugi.models.comparisons import Comparison, Staging
from knugi.net.urls import origin_of, target_of
from knugi.tasks.work import Work

KEPT_RESULTS = 30


def perform(work: Work) -> None:
    task = work.task
    with work.transaction():
        # Whoever started it gets the verdict, so a failure is no matter for the product's alerts.
        task.done, task.output["reported"] = 0, True
    product = Product.objects.find(task.product_id or 0)
    sample = ComparisonSample(product, task.options["limit"])
    mirror = _mirror(product, sample, task.options["address"])
    on_staging = Staging.of(product).product_at(task.options["address"])
    on_staging.ignore_robots |= task.options["ignore_robots"]
    with (
        SiteFetcher(work, product) as production,
        SiteFetcher(work, on_staging, drop_noindex_header) as staging,
    ):
        result = Comparer(work, sample, mirror, production, staging).result()
    with work.transaction():
        Comparison.objects.update_or_create(task=task, defaults={"result": result})
        older = Comparison.objects.filter(task__product=product).order_by("-pk")[KEPT_RESULTS:]
        Comparison.objects.filter(pk__in=list(older.values_list("pk", flat=True))).delete()


def _mirror(product: Product, sample: ComparisonSample, address: str) -> Mirror:
    if not sample.pages:
        raise Refusal("%(product)s has no pages to compare. Add some URLs first.", product=product.name)
    # A product that lives in a folder has that folder on staging too.
    is_shared = all(staging_root(target_of(page.url)).startswith(target_of(address)) for page in sample.pages)
    mirror = Mirror(sample.origin, origin_of(address) if is_shared else address.rstrip("/"))
    if mirror.staging == mirror.production:
        raise Refusal("That is production’s own address. Give the address of the staging site.")
    return mirror
