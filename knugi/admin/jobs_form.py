"""The job form. It only gathers values: the checks are those that the command and the shell meet too."""

from copy import deepcopy
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from knugi.admin.edit_forms import EditForm
from knugi.admin.fields import WholeNumber
from knugi.jobs.editing import ADDRESSES, create_job, update_job
from knugi.jobs.kinds import all_options, kind_of
from knugi.models import Product, Task
from knugi.models.fields import PRIORITIES, as_validation_error
from knugi.models.jobs import KINDS, Job
from knugi.storage import short_address

SOMEONE_ELSES = _("another user's job")
_TIME_HELP = _("Optional. Such as 2026-04-01 09:30, in the job's time zone.")


class JobForm(EditForm, forms.Form):
    kept = ("ended_findings",)

    name = forms.CharField(label=_("Name"), help_text=_("Letters, digits and underscores."))
    kind = forms.ChoiceField(label=_("Kind"))
    product = forms.ModelChoiceField(Product.objects.none(), label=_("Product"), required=False, empty_label="–")
    schedule = forms.CharField(
        label=_("Schedule"),
        required=False,
        help_text=_(
            "A cron expression or an interval, as below. Leave it empty to run the job only by hand or after another. "
            "Quartz’s form with seconds works too, with Monday as weekday 1."
        ),
    )
    timezone = forms.CharField(label=_("Time zone"), required=False)
    after = forms.ModelChoiceField(
        Job.objects.none(),
        label=_("Run after"),
        empty_label="–",
        required=False,
        help_text=_("It runs whenever that job has succeeded, with the same scheduled time."),
    )
    delay = WholeNumber(
        label=_("Delay (seconds)"),
        required=False,
        help_text=_("Shifts the start, and not the scheduled time. It may be negative."),
    )
    starts_at = forms.CharField(label=_("Start time"), required=False, help_text=_TIME_HELP)
    ends_at = forms.CharField(label=_("End time"), required=False, help_text=_TIME_HELP)
    priority = forms.TypedChoiceField(label=_("Priority"), choices=PRIORITIES, coerce=int, required=False)
    retries = WholeNumber(
        label=_("Retries"),
        required=False,
        help_text=_("0 to 10. A crawl retries each page, and 0 uses the product's setting."),
    )
    owner = forms.ModelChoiceField(
        User.objects.none(),
        label=_("Owner"),
        empty_label="–",
        required=False,
        help_text=_("Besides superusers, only the owner sees the job."),
    )
    comment = forms.CharField(label=_("Comment"), required=False, widget=forms.Textarea(attrs={"rows": 2}))

    def __init__(self, user: Any, job: Job, data: Any = None) -> None:
        initial = {name: getattr(job, name) for name in self.base_fields} | job.options
        for name in ("starts_at", "ends_at"):
            initial[name] = initial[name] and initial[name].astimezone(job.zone).isoformat(" ")
        for name in job.options.keys() & ADDRESSES:
            initial[name] = short_address(initial[name], settings.DATA_DIR, job.folder)
        super().__init__(data, initial=initial)
        self._user, self._job = user, job
        self._kinds = [kind for kind in KINDS if user.is_superuser or kind != Task.Kind.QUERY]
        fields: dict[str, Any] = self.fields
        fields["kind"].choices = [(kind.value, kind.label) for kind in self._kinds]
        fields["product"].queryset = Product.objects.visible_to(user).order_by("name")
        visible = Q(pk__in=Job.objects.visible_to(user)) | Q(pk=job.after_id)
        fields["after"].queryset = Job.objects.filter(visible).exclude(pk=job.pk)
        if job.after_id and not Job.objects.visible_to(user).filter(pk=job.after_id).exists():
            fields["after"].label_from_instance = lambda each: SOMEONE_ELSES if each == job.after else each.name
        if user.is_superuser:
            fields["owner"].queryset = User.objects.filter(Q(is_staff=True) | Q(pk=job.owner_id)).order_by("username")
        else:
            del fields["owner"]
            fields["product"].required = True
        fields |= {name: _lenient(option.field) for name, option in all_options().items() if self._kinds_with(name)}

    def option_fields(self) -> list[tuple[forms.BoundField, list[str]]]:
        """Each with the kinds that have it."""
        return [(self[name], self._kinds_with(name)) for name in all_options() if name in self.fields]

    def clean(self) -> None:
        """The numbers among the chosen kind's options are read like every other number in the console."""
        options = kind_of(self.cleaned_data["kind"]).options if "kind" in self.cleaned_data else {}
        for name, option in options.items():
            if isinstance(option.field, forms.IntegerField):
                try:
                    self.cleaned_data[name] = WholeNumber().to_python(self.cleaned_data.get(name))
                except ValidationError as error:
                    self.add_error(name, error)

    def save(self) -> Job | None:
        """None when something was refused. The form then shows why."""
        if not self.is_valid():
            return None
        others = all_options().keys() - kind_of(self.cleaned_data["kind"]).options.keys()
        values = {name: value for name, value in self.cleaned_data.items() if name not in others}
        for name in values.keys() & self._job.options.keys() & ADDRESSES:
            # An address that was left alone keeps its file, even if the job gets an owner whose paths start elsewhere.
            if name not in self.changed_data and "product" not in self.changed_data:
                del values[name]
        try:
            with as_validation_error():
                if self._job.pk:
                    return update_job(self._job, confined=True, **values)
                return create_job(confined=True, **{"owner": self._user} | values)
        except ValidationError as error:
            for name, errors in error.update_error_dict({}).items():
                self.add_error(name if name in self.fields else None, errors)
        return None

    def _kinds_with(self, option: str) -> list[str]:
        return [kind.value for kind in self._kinds if option in kind_of(kind).options]


def _lenient(field: forms.Field) -> forms.Field:
    """An option stays text here, so that a hidden one of another kind cannot fail the form."""
    if isinstance(field, forms.BooleanField):
        return deepcopy(field)
    widget = WholeNumber.widget if isinstance(field, forms.IntegerField) else field.widget
    return forms.CharField(label=field.label, help_text=field.help_text, widget=widget, required=False)
