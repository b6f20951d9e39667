"""Tables, constraints and querysets. Every screen reads through `visible_to(user)`."""

from knugi.models import (  # noqa: F401
    alerts,
    api_access,
    cause_work,
    comparisons,
    discovery,
    jobs,
    links,
    redirects,
    reports,
    revisions,
    sources,
    submissions,
)
from knugi.models.browser_checks import BrowserCheck
from knugi.models.findings import AcceptedCode, Change, CodeSeverity, Finding
from knugi.models.google import GoogleConnection, Inspection
from knugi.models.groups import PageGroup
from knugi.models.history import HistoryEntry
from knugi.models.incidents import Incident, IncidentState
from knugi.models.installation import AppSettings, Pass, SystemStatus
from knugi.models.notices import Notice
from knugi.models.pages import Facts, Page, Result
from knugi.models.products import Product, WatchedField
from knugi.models.queue import Host, QueuedPage, Worker
from knugi.models.renderings import PageRendering, Screenshot
from knugi.models.schedules import Schedule
from knugi.models.search_figures import SearchDay, SearchFigures, SearchPage
from knugi.models.site_changes import SiteChange, SiteChangeItem, SiteChangePage
from knugi.models.spot_checks import RobotsVersion, SpotState
from knugi.models.tasks import Run, Task, TaskLine
from knugi.models.texts import PageText, RepeatedText
from knugi.models.totals import DailyTotal

__all__ = [
    "AcceptedCode",
    "AppSettings",
    "BrowserCheck",
    "Change",
    "CodeSeverity",
    "DailyTotal",
    "Facts",
    "Finding",
    "GoogleConnection",
    "HistoryEntry",
    "Host",
    "Incident",
    "IncidentState",
    "Inspection",
    "Notice",
    "Page",
    "PageGroup",
    "PageRendering",
    "PageText",
    "Pass",
    "Product",
    "QueuedPage",
    "RepeatedText",
    "Result",
    "RobotsVersion",
    "Run",
    "Schedule",
    "Screenshot",
    "SearchDay",
    "SearchFigures",
    "SearchPage",
    "SiteChange",
    "SiteChangeItem",
    "SiteChangePage",
    "SpotState",
    "SystemStatus",
    "Task",
    "TaskLine",
    "WatchedField",
    "Worker",
]
