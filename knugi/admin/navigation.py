"""Where each screen is: the sidebar, a product's tabs, and the second level that both share."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit, urlunsplit

from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from knugi.admin.base import named_product, of_named_client
from knugi.console_links import admin_url
from knugi.models import Product

_ANYONE, _SUPERUSER = "", "superuser"
_ID_IN_PATH = ("product", "coverage", "spot_checks", "knugi_product_change", "knugi_product_history")
_OF_CLIENTS = (
    *("index", "inbox", "site_changes"),
    *(
        f"knugi_{model}_changelist"
        for model in ("product", "finding", "change", "page", "run", "result", "task", "job")
    ),
)
# The screens of the buttons that act on one row.
_ROW_SCREENS = {
    "job_pause": "knugi_job_change",
    "job_run": "knugi_job_change",
    "task_again": "knugi_task_change",
    "task_cancel": "knugi_task_change",
}


class Screen(NamedTuple):
    label: Any
    url_name: str
    needs: str
    # The URL names of the screens that it leads to. Those of a list's rows go without saying.
    leads_to: tuple[str, ...] = ()

    def holds(self, url_name: str) -> bool:
        return url_name in (self.url_name, *self.leads_to, *self._row_screens())

    def _row_screens(self) -> list[str]:
        model, _underscore, view = self.url_name.rpartition("_")
        return [f"{model}_{each}" for each in ("add", "change", "delete", "history")] if view == "changelist" else []


class Section(NamedTuple):
    """A tab, or an entry of the sidebar. It opens on the first of its screens that the user may see."""

    label: Any
    screens: list[Screen]


class Link(NamedTuple):
    label: Any
    url: str
    current: bool


def _alone(screen: Screen) -> Section:
    return Section(screen.label, [screen])


_SCHEDULE = Screen(_("Cron schedule"), "schedule", _SUPERUSER, ("forecast",))
_ALERTS = Screen(_("Alerts"), "alerts", "knugi.view_channel")
_JOBS = Screen(_("Jobs"), "knugi_job_changelist", "knugi.view_job")
_PRODUCTS = _alone(Screen(_("All products"), "knugi_product_changelist", "knugi.view_product", ("import_products",)))
_INBOX = Section(
    _("Inbox"),
    [
        Screen(_("Causes"), "inbox", "knugi.view_finding"),
        Screen(_("Findings"), "knugi_finding_changelist", "knugi.view_finding"),
        Screen(_("Changes"), "knugi_change_changelist", "knugi.view_change", ("site_changes", "site_change")),
    ],
)
_PAGES = Section(
    _("Pages"),
    [
        Screen(
            _("All pages"),
            "knugi_page_changelist",
            "knugi.view_page",
            ("import_urls", "import_preview", "knugi_page_text"),
        ),
        Screen(_("Page groups"), "page_groups", "knugi.view_page", ("name_group",)),
        Screen(_("Links"), "links", "knugi.view_page", ("link_target",)),
        Screen(_("Coverage"), "coverage", "knugi.view_page"),
    ],
)
_CRAWLS = Section(
    _("Crawls"),
    [
        Screen(_("Runs"), "knugi_run_changelist", "knugi.view_run", ("crawl_now",)),
        Screen(_("Results"), "knugi_result_changelist", "knugi.view_result"),
        Screen(_("Spot checks"), "spot_checks", "knugi.view_product"),
        Screen(_("Activity"), "knugi_task_changelist", "knugi.view_task", ("task_report",)),
    ],
)

_TABS = [
    _alone(Screen(_("Overview"), "product", "knugi.view_product")),
    _INBOX,
    _PAGES,
    _CRAWLS,
    Section(
        _("Releases"),
        [
            Screen(_("Staging"), "compare", "knugi.view_finding", ("staging",)),
            Screen(_("Redirect map"), "redirects", "knugi.view_finding"),
        ],
    ),
    _alone(Screen(_("Report"), "monthly_report", "knugi.view_finding")),
    Section(
        _("Settings"),
        [
            Screen(_("General"), "knugi_product_change", "knugi.change_product", ("knugi_product_delete",)),
            _SCHEDULE,
            Screen(_("URL source"), "source", "knugi.change_product"),
            Screen(_("Discovery"), "discovery", "knugi.change_product"),
            Screen("Search Console", "search_console", "knugi.change_product"),
            _ALERTS,
            Screen(_("Severities"), "severities", "knugi.view_finding"),
            _JOBS,
            Screen(_("History"), "knugi_product_history", "knugi.view_product"),
        ],
    ),
]

_SIDEBAR = [
    (_("Monitor"), [_alone(Screen(_("Dashboard"), "index", _ANYONE)), _INBOX, _PAGES, _CRAWLS]),
    (
        pgettext_lazy("sidebar", "Set up"),
        [
            _PRODUCTS,
            _alone(_SCHEDULE),
            _alone(_ALERTS),
            _alone(_JOBS),
            _alone(Screen(_("API and sharing"), "api_access", _ANYONE)),
        ],
    ),
    (
        _("Administration"),
        [
            _alone(Screen(_("Global settings"), "knugi_appsettings_changelist", _SUPERUSER)),
            Section(
                _("Users"),
                [
                    Screen(_("Users"), "auth_user_changelist", _SUPERUSER, ("auth_user_password_change", "handover")),
                    Screen(_("Groups"), "auth_group_changelist", _SUPERUSER),
                ],
            ),
            _alone(Screen(_("History"), "history", _SUPERUSER)),
        ],
    ),
]
_ENTRIES = [section for _heading, sections in _SIDEBAR for section in sections]


def sidebar(request: Any) -> list[tuple[Any, list[Link]]]:
    """A screen that is only under a product's tabs marks the entry of the products."""
    current = _section_of(request, _ENTRIES) or (_PRODUCTS if _section_of(request, _TABS) else None)
    groups = [(heading, _section_links(request, sections, current, None)) for heading, sections in _SIDEBAR]
    return [(heading, links) for heading, links in groups if links]


def product_tabs(request: Any, product: Product) -> list[Link]:
    return _section_links(request, _TABS, _section_of(request, _TABS), product)


def second_level(request: Any, product: Product | None) -> list[Link]:
    """The screens of the tab or the sidebar's entry that the user is in, unless there is no other to go to."""
    section = _section_of(request, _TABS if product else _ENTRIES)
    screens = _offered(request, section, product) if section else []
    links = [
        Link(each.label, _url(each.url_name, product, request), each.holds(_url_name(request))) for each in screens
    ]
    return links if len(links) > 1 else []


def product_choices(request: Any, chosen: Product | None) -> list[Link]:
    """Each leads to the same screen for another product or, from the screen of one row, to its overview."""
    name = _url_name(request)
    if name == "link_target" or (request.resolver_match.kwargs and name not in _ID_IN_PATH):
        name = "product"
    products = of_named_client(request, Product.objects.visible_to(request.user)).order_by("name").only("name")
    kept = {key: request.GET.get(key) or None for key in ("assignee", "tray")} if name == "inbox" else {}
    links = [Link(product.name, _url(name, product, request, **kept), product == chosen) for product in products]
    if _spans_products(name):
        links.insert(0, Link(_("All products"), _url(name, None, request, **kept), chosen is None))
    return links


def screen_of(request: Any) -> str:
    """The address that shows this screen again. After a button, that is the screen which the button is on."""
    return (request.method == "POST" and _referrer(request)) or request.get_full_path()


def screen_behind(request: Any) -> str:
    """Where to go from a button's address, which has no screen of its own."""
    match = request.resolver_match
    if row_screen := _ROW_SCREENS.get(match.url_name):
        return admin_url(row_screen, match.kwargs["pk"])
    return admin_url("product", product.pk) if (product := named_product(request)) else admin_url("index")


def _referrer(request: Any) -> str:
    """The path and query of the console's screen that the request came from, or "" if that is not known."""
    address = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(address, {request.get_host()}):
        return ""
    parts = urlsplit(address)
    return urlunsplit(("", "", parts.path, parts.query, "")) if parts.path.startswith(admin_url("index")) else ""


def _url_name(request: Any) -> str:
    """The list of one cause's findings is that cause's screen, and belongs with the causes."""
    name = request.resolver_match.url_name or ""
    return "inbox" if name == "knugi_finding_changelist" and {"code", "key"} <= request.GET.keys() else name


def _spans_products(url_name: str) -> bool:
    return url_name in ("inbox", "site_changes") or url_name.endswith("_changelist")


def _section_of(request: Any, sections: list[Section]) -> Section | None:
    name = _url_name(request)
    return next((section for section in sections if any(each.holds(name) for each in section.screens)), None)


def _offered(request: Any, section: Section, product: Product | None) -> list[Screen]:
    """Those that the user may open. Outside a product, a section of several offers only what spans products."""
    user = request.user
    return [
        each
        for each in section.screens
        if (user.is_superuser or each.needs == _ANYONE or user.has_perm(each.needs))
        and (product or len(section.screens) == 1 or _spans_products(each.url_name))
    ]


def _section_links(
    request: Any, sections: list[Section], current: Section | None, product: Product | None
) -> list[Link]:
    return [
        Link(section.label, _url(screens[0].url_name, product, request), section is current)
        for section in sections
        if (screens := _offered(request, section, product))
    ]


def _url(name: str, product: Product | None, request: Any, **query: str | None) -> str:
    """A chosen client stays chosen among the screens that can be narrowed to one."""
    if not product and name in _OF_CLIENTS:
        return admin_url(name, client=request.GET.get("client") or None, **query)
    if product and name in _ID_IN_PATH:
        return admin_url(name, product.pk)
    return admin_url(name, product_id=product and product.pk, **query)
