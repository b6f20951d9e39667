"""The sidebar, grouped by what users do."""

from typing import Any, NamedTuple

from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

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
        ],
    ),
    (
        _("Administration"),
        [
            (_("Global settings"), "knugi_appsettings_changelist", _SUPERUSER),
            (_("Users"), "auth_user_changelist", _SUPERUSER),
            (_("Groups"), "auth_group_changelist", _SUPERUSER),
        ],
    ),
]


class Link(NamedTuple):
    label: Any
    url: str
    current: bool


def sidebar(request: Any) -> list[tuple[Any, list[Link]]]:
    groups = []
    for heading, entries in _GROUPS:
        links = []
        for label, name, needs in entries:
            if request.user.is_superuser or needs == _ANYONE or request.user.has_perm(needs):
                url = reverse(f"admin:{name}")
                links.append(Link(label, url, request.path == url if name == "index" else request.path.startswith(url)))
        if links:
            groups.append((heading, links))
    return groups
