"""What is wrong, and what has changed."""

from datetime import datetime, timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, When
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from knugi.audit import Problem
from knugi.audit.codes import sentence
from knugi.models.fields import say
from knugi.models.pages import Page, Result
from knugi.models.products import Product, ScopedQuerySet

# For this long a break counts as new.
RECENT = timedelta(days=7)

# Puts findings in the order in which they were opened or last changed.
LAST_CHANGE = Coalesce("revision", "id", output_field=models.BigIntegerField())


class Alerting(models.IntegerChoices):
    """How far alerts have got with an error."""

    UNTOLD = 0
    KNOWN = 1  # so its fix will be news
    OVER = 2


# What alerts have yet to deal with: errors, and their ends. Each has a small index.
UNALERTED_ERRORS = Q(severity="error", alerting=Alerting.UNTOLD.value)
UNALERTED_FIXES = Q(severity="error", alerting=Alerting.KNOWN.value, resolved_at__isnull=False)


def mended() -> Q:
    """Findings that were resolved on something that is still watched, and have not come back."""
    same = Finding.objects.lasting().filter(code=OuterRef("code"), key=OuterRef("key"))
    back_on_page = Exists(same.filter(page=OuterRef("page")))
    back_elsewhere = Exists(same.filter(page=None, product=OuterRef("product"), subject=OuterRef("subject")))
    return Q(state=Finding.State.RESOLVED) & ~Q(page__retired=True) & ~back_on_page & ~back_elsewhere


class FindingQuerySet(ScopedQuerySet["Finding"]):
    def lasting(self) -> Self:
        """Open or accepted."""
        return self.filter(resolved_at__isnull=True)

    def lasting_about(self, kind: str) -> Self:
        """Those of one `Finding.Kind` that is no page."""
        return self.lasting().filter(page=None, subject_kind=kind)

    def in_states(self, *states: str) -> Self:
        """With every severity named, the index of causes finds those of a code without the product's other findings."""
        return self.filter(state__in=states, severity__in=Finding.Severity.values)

    def open_errors(self) -> Self:
        return self.filter(state=Finding.State.OPEN, severity=Finding.Severity.ERROR)

    def with_open_until(self) -> Any:
        """Adds `accepted_since`, and `open_until`: when it was accepted, or else when it ended. Either may be null.

        A false alarm counts as accepted from its start, and so as never open.
        """
        is_accepted = Q(state=Finding.State.ACCEPTED) | Q(accepted_by__isnull=False)
        accepted_since = Coalesce(
            Case(When(false_alarm=True, then="opened_at")), "accepted_at", Case(When(is_accepted, then="opened_at"))
        )
        return self.annotate(accepted_since=accepted_since, open_until=Coalesce("accepted_since", "resolved_at"))

    def open_since(self, moment: datetime) -> Any:
        """Those that were open at that moment or later."""
        return self.with_open_until().filter(Q(open_until=None) | Q(open_until__gte=moment))


class Finding(models.Model):
    """A problem with one subject. Its `code` and `key` name the cause, which many subjects may share."""

    class Kind(models.TextChoices):
        PAGE = "page"
        HOST = "host"
        SOURCE = "source"  # a sitemap or another list of pages
        PRODUCT = "product"
        REDIRECT = "redirect"  # an old address in the kept redirect map
        TARGET = "target"  # what a link, an image, a stylesheet or a script points at

    class Severity(models.TextChoices):
        ERROR = "error", _("Error")
        WARNING = "warning", _("Warning")
        NOTICE = "notice", _("Notice")

        @classmethod
        def at_least(cls, level: str) -> list[str]:
            """This severity and the worse ones."""
            return cls.values[: cls.values.index(level) + 1]

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        RESOLVED = "resolved", _("Resolved")
        ACCEPTED = "accepted", _("Accepted")
        # It ended without a fix: its page is no longer watched, or another problem took its place.
        CLOSED = "closed", _("Closed")

    product = models.ForeignKey(Product, models.CASCADE, related_name="findings", verbose_name=_("product"))
    subject_kind = models.CharField(max_length=10, choices=Kind, default=Kind.PAGE)
    # The address of a subject that is no page. That of a host is its origin and a slash.
    subject = models.CharField(max_length=2048, blank=True)
    page = models.ForeignKey(Page, models.CASCADE, null=True, related_name="findings", verbose_name=_("page"))
    code = models.CharField(_("code"), max_length=50)
    key = models.CharField(max_length=300, blank=True)
    values = models.JSONField(default=dict)
    severity = models.CharField(_("severity"), max_length=10, choices=Severity)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.OPEN)
    # The standing accept that covers it. Null when it was accepted by itself, or not at all.
    accepted_by = models.ForeignKey("AcceptedCode", models.SET_NULL, null=True, related_name="findings")
    # Null also on one that was accepted before this was noted, which counts as accepted from its start.
    accepted_at = models.DateTimeField(null=True, editable=False)
    # Someone has said that nothing was wrong, so reports leave it out.
    false_alarm = models.BooleanField(default=False, db_default=False, editable=False)
    # Someone has had its cause checked again, and its problem has not been met since.
    unseen = models.BooleanField(default=False, db_default=False, editable=False)
    opened_at = models.DateTimeField(_("since"))
    # When it ended, by being resolved or closed.
    resolved_at = models.DateTimeField(_("resolved"), null=True)
    # It was there when the page was first crawled, so nothing broke.
    from_first_crawl = models.BooleanField(default=False)
    # Of a regression on a page: when the page was last seen without it.
    last_good_at = models.DateTimeField(null=True)
    # It has hit much of a page group or of the site, which makes it an error.
    widespread = models.BooleanField(default=False, db_default=False)
    alerting = models.SmallIntegerField(default=Alerting.UNTOLD.value, db_default=Alerting.UNTOLD.value, editable=False)
    # Set soon after it is opened, unless it is a notice: see `findings/incidents/`.
    incident = models.ForeignKey(
        "Incident", models.DO_NOTHING, null=True, related_name="findings", db_index=False, editable=False
    )
    # Set by a trigger when its state or severity changes: see `revisions`.
    revision = models.BigIntegerField(null=True, editable=False)

    objects = FindingQuerySet.as_manager()

    class Meta:
        db_table = "findings"
        verbose_name = _("finding")
        verbose_name_plural = _("findings")
        constraints = [
            models.UniqueConstraint(
                fields=["page", "code", "key"], condition=Q(resolved_at__isnull=True), name="one_finding_per_problem"
            ),
            models.UniqueConstraint(
                fields=["product", "subject", "code", "key"],
                condition=Q(resolved_at__isnull=True, page__isnull=True),
                name="one_finding_per_other_problem",
            ),
        ]
        indexes = [
            models.Index(
                fields=[
                    *("state", "severity", "product", "code", "key"),
                    *("from_first_crawl", "opened_at", "resolved_at", "page"),
                ],
                name="findings_by_cause",
            ),
            # Without `alerting` among the columns, SQLite would rather walk all of the product's findings.
            models.Index(fields=["product", "alerting"], condition=UNALERTED_ERRORS, name="errors_to_alert"),
            models.Index(fields=["product", "alerting"], condition=UNALERTED_FIXES, name="fixes_to_alert"),
            # Each batch of results looks up the findings of its hosts, among those of many links.
            models.Index(
                fields=["subject_kind", "product", "subject"],
                condition=Q(page=None, resolved_at=None),
                name="findings_by_kind",
            ),
            # With these two, a run finds the few findings that concern it without those of all other pages.
            models.Index(fields=["product", "page", "code"], condition=Q(page=None), name="findings_without_page"),
            models.Index(
                fields=["product", "state", "opened_at"],
                condition=Q(last_good_at__isnull=False, resolved_at=None),
                name="lasting_regressions",
            ),
            models.Index(fields=["incident"], condition=Q(incident__isnull=False), name="findings_by_incident"),
            models.Index(LAST_CHANGE, name="findings_by_last_change"),
        ]

    def __str__(self) -> str:
        return f"{self.code} {self.url}"

    @property
    def url(self) -> str:
        return self.page.url if self.page else self.subject

    @property
    def problem(self) -> Problem:
        return Problem(self.code, self.key, self.values)

    @property
    def detail(self) -> str:
        """The sentence that names the value at fault, in the active language."""
        return say(sentence(self.code, self.key, self.values))


class AcceptedCode(models.Model):
    """A standing accept: a cause, or without a key a whole code, whose findings in a product start out accepted."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="accepted_codes", verbose_name=_("product"))
    code = models.CharField(_("code"), max_length=50)
    key = models.CharField(max_length=300, blank=True)
    false_alarm = models.BooleanField(default=False, db_default=False)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "accepted_codes"
        constraints = [models.UniqueConstraint(fields=["product", "code", "key"], name="cause_accepted_once")]

    def __str__(self) -> str:
        return self.code


class CodeSeverity(models.Model):
    """The severity that a product gives a code, whatever its page and its reach."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="code_severities", verbose_name=_("product"))
    code = models.CharField(_("code"), max_length=50)
    severity = models.CharField(_("severity"), max_length=10, choices=Finding.Severity)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "code_severities"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "code"], name="one_severity_per_code")]

    def __str__(self) -> str:
        return f"{self.code}: {self.severity}"


class Change(models.Model):
    product = models.ForeignKey(Product, models.CASCADE, related_name="changes", verbose_name=_("product"))
    page = models.ForeignKey(Page, models.CASCADE, related_name="changes", verbose_name=_("page"))
    result = models.ForeignKey(Result, models.CASCADE, related_name="changes", verbose_name=_("result"))
    seen_at = models.DateTimeField(_("seen"), db_index=True)
    field = models.TextField(_("field"))
    before = models.TextField(_("before"), blank=True)
    after = models.TextField(_("after"), blank=True)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "changes"
        verbose_name = _("change")
        verbose_name_plural = _("changes")

    def __str__(self) -> str:
        return f"{self.field}: {self.before} → {self.after}"
