"""The forms for a product's schedule and for the global settings."""

from collections.abc import Collection

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from knugi.admin.edit_forms import EditForm
from knugi.admin.fields import Switch, WebAddress, WholeNumber, half_width
from knugi.models import AppSettings, Schedule
from knugi.products import SCHEDULE_FIELDS, change_settings, set_schedule
from knugi.timing.days import ALL_DAYS

SPOT_CHECKS_HELP = _(
    "Every hour, whatever the run days, Knugi looks at robots.txt, the sitemap, the key pages and one page of each "
    "group. That takes at most 40 requests an hour (960 a day), or 120 in an hour with a break or new pages, and "
    "nothing from the cap. When a page disappears, the whole sitemap is read as well."
)
BROWSER_CHECK_HELP = _(
    "Spot checks also open the front page and one page of each group in Chromium, to see blank pages and "
    "refused scripts. That takes at most 300 more requests on a quiet day, and 1,500 after a change or a break."
)
GOOGLEBOT_HELP = _(
    "Spot checks also ask with Googlebot’s name, to hear when Google is turned away or shown something else. Some "
    "firewalls ban those who use that name, so ask whoever runs the site first."
)


def days_field() -> forms.Field:
    return forms.TypedMultipleChoiceField(
        label=_("Run days of the month"),
        choices=[(day, day) for day in ALL_DAYS],
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("A day that the month lacks, such as the 31st in April, is skipped, not moved."),
    )


class ScheduleForm(EditForm, forms.ModelForm):
    folded = ("timezone", "priority", "retries", "hours_from", "hours_until")
    kept = (*folded, "browser_check", "ask_as_googlebot")

    days = days_field()

    class Meta:
        model = Schedule
        fields = SCHEDULE_FIELDS
        field_classes = dict.fromkeys(("interval_seconds", "retries", "hours_from", "hours_until"), WholeNumber)
        widgets = {
            **dict.fromkeys(("enabled", "spot_checks", "browser_check", "ask_as_googlebot"), Switch),
            "timezone": forms.TextInput(attrs={"list": "zones"}),
        }
        help_texts = {
            "enabled": _("Switching this off keeps the ticked days."),
            "interval_seconds": _(
                "The pause between two pages of one host, 0 to 3600. Use at least 1, and 10 to 30 to spread a large "
                "site gently."
            ),
            "spot_checks": SPOT_CHECKS_HELP,
            "browser_check": BROWSER_CHECK_HELP,
            "ask_as_googlebot": GOOGLEBOT_HELP,
            "timezone": _("Run days and crawl hours follow this zone."),
            "priority": _("Products with a higher priority take from the cap first."),
            "retries": _("How often a page is tried again after a passing failure, 0 to 10."),
            "hours_until": _("From 22 until 6 crawls at night only. Leave both empty to crawl all day."),
        }

    def __init__(self, data: QueryDict | None, instance: Schedule) -> None:
        if data is not None:
            data = data.copy()
            for name in {"days", "priority"} & data.keys():
                data.setlist(name, [half_width(value) for value in data.getlist(name)])
        super().__init__(data, instance=instance)

    @property
    def has_folded_errors(self) -> bool:
        return any(name in self.errors for name in self.folded)

    def apply(self) -> None:
        set_schedule(self.instance.product, **self.cleaned_data)


class CapForm(EditForm, forms.ModelForm):
    kept: Collection[str] = ("share_order",)

    class Meta:
        model = AppSettings
        fields = ["cron_max_urls_per_run", "share_order"]
        field_classes = {
            "cron_max_urls_per_run": WholeNumber,
            "max_live_tasks": WholeNumber,
            "heartbeat_url": WebAddress,
        }
        # Django would capitalise the "cron" that the Japanese label starts with.
        labels = {"cron_max_urls_per_run": _("URL cap per cron run")}
        help_texts = {
            "cron_max_urls_per_run": _(
                "For all products together: 1 to 100,000, and 500 by default. 0 means no cap, which can make one pass "
                "very long."
            ),
            "share_order": _(
                "By id, products share the cap in id order, so a late one may get none. With fair shares, due products "
                "split it evenly. A higher priority goes first either way."
            ),
            "max_live_tasks": _("While this many tasks are queued or running, jobs wait."),
            "heartbeat_url": _("Pinged after each pass, so that an outside monitor notices when cron has died."),
        }

    def apply(self) -> None:
        change_settings(**self.cleaned_data)


class SettingsForm(CapForm):
    kept = ("share_order", "max_live_tasks", "heartbeat_url")

    class Meta(CapForm.Meta):
        fields = [*CapForm.Meta.fields, "max_live_tasks", "heartbeat_url"]
