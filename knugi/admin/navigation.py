"""The sidebar, grouped by what users do, and the tabs of a product."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from knugi.admin.cells import admin_url
from knugi.models import Product

_ANYONE, _SUPERUSER = "", "superuser"

# Each entry is a label, the name of its URL, and who sees it.
_GROUPS = [
    (
        _("Monitor"),
        [
            (_("Dashboard"), "index", _ANYONE),
            (_("Inbox"), "inbox", "knugi.view_finding"),
            (_("Findings"), "knugi_finding_changelist", "knugi.view_finding"),
            (_("Changes"), "knugi_change_changelist", "knugi.view_change"),
            (_("Alerts"), "alerts", "knugi.view_channel"),
        ],
    ),
    (
        pgettext_lazy("sidebar", "Products"),
        [
            (_("All products"), "knugi_product_changelist", "knugi.view_product"),
            (_("Cron schedule"), "schedule", _SUPERUSER),
            (_("Pages"), "knugi_page_changelist", "knugi.view_page"),
            (_("Add URLs"), "import_urls", "knugi.add_page"),
        ],
    ),
    (
        _("Crawls and jobs"),
        [
            (_("Runs"), "knugi_run_changelist", "knugi.view_run"),
            (_("Results"), "knugi_result_changelist", "knugi.view_result"),
            (_("Jobs"), "knugi_job_changelist", "knugi.view_job"),
            (_("Activity"), "knugi_task_changelist", "knugi.view_task"),
            (_("API and sharing"), "api_access", _ANYONE),
        ],
    ),
    (
        _("Administration"),
        [
            (_("Global settings"), "knugi_appsettings_changelist", _SUPERUSER),
            (_("Users"), "auth_user_changelist", _SUPERUSER),
            (_("Groups"), "auth_group_changelist", _SUPERUSER),
            (_("History"), "history", _SUPERUSER),
        ],
    ),
]

_TABS = [
    (_("Overview"), "product", "knugi.view_product"),
    (_("Inbox"), "inbox", "knugi.view_finding"),
    (_("Changes"), "knugi_change_changelist", "knugi.view_change"),
    (_("Pages"), "knugi_page_changelist", "knugi.view_page"),
    (_("Links"), "links", "knugi.view_page"),
    (_("Coverage"), "coverage", "knugi.view_page"),
    (_("Runs"), "knugi_run_changelist", "knugi.view_run"),
    (_("Schedule"), "schedule", _SUPERUSER),
    (_("URL source"), "source", "knugi.change_product"),
    (_("Staging"), "compare", "knugi.view_finding"),
    (_("Redirect map"), "redirects", "knugi.view_finding"),
    (_("Alerts"), "alerts", "knugi.view_channel"),
    (_("History"), "knugi_product_history", "knugi.view_product"),
]
_ID_IN_PATH = ("product", "coverage", "spot_checks", "knugi_product_history")


class Link(NamedTuple):
    label: Any
    url: str
    current: bool


def sidebar(request: Any) -> list[tuple[Any, list[Link]]]:
    groups = [(heading, _links(request, entries)) for heading, entries in _GROUPS]
    return [(heading, links) for heading, links in groups if links]


def product_tabs(request: Any, product: Product) -> list[Link]:
    return _links(request, _TABS, product)


def product_choices(request: Any, chosen: Product | None) -> list[Link]:
    """Each leads to the same screen for another product or, from the screen of one row, to its overview."""
    match = request.resolver_match
    name = match.url_name if match.url_name in _ID_IN_PATH or not match.kwargs else "product"
    products = Product.objects.visible_to(request.user).order_by("name").only("name")
    links = [Link(product.name, _url(name, product), product == chosen) for product in products]
    if name == "inbox" or name.endswith("_changelist"):
        links.insert(0, Link(_("All products"), admin_url(name), chosen is None))
    return links


def _links(request: Any, entries: list[Any], product: Product | None = None) -> list[Link]:
    links = []
    for label, name, needs in entries:
        if request.user.is_superuser or needs == _ANYONE or request.user.has_perm(needs):
            url = _url(name, product)
            path = url.partition("?")[0]
            links.append(Link(label, url, request.path == path if name == "index" else request.path.startswith(path)))
    return links


def _url(name: str, product: Product | None) -> str:
    if product and name in _ID_IN_PATH:
        return admin_url(name, product.pk)
    return admin_url(name, product_id=product and product.pk)
