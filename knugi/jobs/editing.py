"""Creating, listing, changing and deleting jobs, for the console, the command and the shell."""

import re
from collections.abc import Mapping
from copy import deepcopy
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from knugi.db.locking import exclusive
from knugi.exports.moments import parse_moment
from knugi.history import Values, record, untranslated, values_of
from knugi.jobs.kinds import all_options, kind_of
from knugi.messages import Message, Refusal
from knugi.models import Product
from knugi.models.fields import as_validation_error, say
from knugi.models.jobs import Job
from knugi.storage import short_address
from knugi.timing.timetable import check_year

_TIMING = ("schedule", "timezone", "delay", "starts_at", "ends_at")
FIELDS = ("name", "kind", "product", "owner", "comment", "priority", "retries", "after", "paused", *_TIMING)
ADDRESSES = {"result_url", "source"}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def create_job(name: str, schedule: str, kind: str, *, confined: bool = False, **values: Any) -> Job:
    """`values` are FIELDS, or options of the kind. A bad one raises ValidationError and saves nothing."""
    with exclusive():
        Job.objects.filter(product__deleted=True).delete()  # their names are free
        job = _revised(Job(), {"name": name, "schedule": schedule, "kind": kind, **values}, confined=confined)
        job.save()
        record_job(None, job)
    return job


def update_job(job: Job | str, /, *, confined: bool = False, **values: Any) -> Job:
    """Change what is given and keep the rest. None or "" clears a value. A live task goes on as it began."""
    with exclusive():
        old = Job.objects.find(job)
        job = _revised(old, values, confined=confined)
        job.save()
        record_job(old, job)
        if job.name != old.name:
            job.tasks.update(job_name=job.name)
    return job


def delete_job(job: Job | str) -> list[Job]:
    """Its live task finishes, and its history stays. Returns the jobs that ran after it, and no longer do."""
    with exclusive():
        job = Job.objects.find(job)
        followers = list(job.followers.all())
        job.followers.clear()
        for follower in followers:
            record_job(follower, Job.objects.get(pk=follower.pk))
        record_job(job, None)
        job.delete()
    return followers


def list_jobs() -> QuerySet[Job]:
    return Job.objects.kept().select_related("product", "owner", "after")


def rescheduled(old: Job, values: Mapping[str, Any]) -> Job:
    """An unsaved copy with only the timing of these values, for a form that shows the times as they are typed."""
    job = _assigned(old, {name: values[name] for name in _TIMING if name in values})
    job.full_clean(exclude={*FIELDS} - {*_TIMING})
    _plan(job, old)
    return job


def _assigned(old: Job, values: dict[str, Any]) -> Job:
    job = deepcopy(old)
    for name, value in values.items():
        if isinstance(value, str) and _UNSTORABLE.search(value):
            raise ValidationError({name: _("It holds a character that cannot be stored.")})
    for name in FIELDS:
        if name in values:
            with as_validation_error(name):
                setattr(job, name, _value(job, name, values[name]))
    return job


def _revised(old: Job, values: dict[str, Any], *, confined: bool) -> Job:
    """A checked, unsaved copy of the job with these values. `confined` says that they come from the console."""
    options = all_options()
    if unknown := values.keys() - {*FIELDS, *options}:
        raise Refusal("There is no setting “%(name)s”.", name=min(unknown))
    job = _assigned(old, values)
    job.full_clean()
    _set_options(job, {name: value for name, value in values.items() if name in options})
    # An operator's path may stay when the console changes something else.
    if any(job.options.get(name) != old.options.get(name) for name in ADDRESSES):
        job.confined = confined
    # What has broken since it was saved, such as a lost connection, must not keep anyone from pausing the job.
    if (job.kind, job.product, job.owner) != (old.kind, old.product, old.owner) and (why := job.why_owner_may_not()):
        raise ValidationError({"owner": say(why)})
    if (job.kind, job.options, job.folder) != (old.kind, old.options, old.folder):
        kind_of(job.kind).check(job)
    _plan(job, old)
    return job


def _value(job: Job, name: str, value: Any) -> Any:
    field: Any = Job._meta.get_field(name)
    if value is None or value == "":
        return field.get_default()
    if name == "product":
        return Product.objects.find(value)
    if name == "after":
        return Job.objects.find(value)
    if name == "owner" and not isinstance(value, User):
        if not (user := User.objects.filter(username=value).first()):
            raise Refusal("There is no user “%(user)s”.", user=str(value))
        return user
    if name in ("starts_at", "ends_at"):
        job.clean_fields(exclude=[field.name for field in Job._meta.fields if field.name != "timezone"])
        return check_year(parse_moment(str(value), job.zone)).replace(microsecond=0)
    return value


def _set_options(job: Job, given: dict[str, Any]) -> None:
    """After a change of kind, the options that the new kind lacks are dropped."""
    kind = kind_of(job.kind)
    for name, value in given.items():
        if name not in kind.options and _is_set(value):
            raise ValidationError({name: _("A job of the kind %(kind)s has no such option.") % {"kind": job.kind}})
    wanted, job.options = job.options | given, {}
    for name, option in kind.options.items():
        try:
            value = wanted.get(name)
            value = option.field.clean("\n".join(value) if option.repeats and isinstance(value, list) else value)
        except ValidationError as error:
            raise ValidationError({name: error}) from None
        if _is_set(value):
            job.options[name] = value
    for name, request in kind.required.items():
        if not (job.product if name == "product" else job.options.get(name)):
            raise ValidationError({name: request})


def _is_set(value: Any) -> bool:
    return value not in (None, "") and value is not False


def _plan(job: Job, old: Job) -> None:
    """A time that is due and has not fired yet survives any change but one of the schedule itself."""
    now = timezone.now()
    is_new_schedule = not job.pk or (job.schedule, job.timezone) != (old.schedule, old.timezone)
    if not job.pk or job.schedule != old.schedule:
        job.anchor = now.replace(second=0, microsecond=0)
    bounds_moved = (job.starts_at, job.ends_at) != (old.starts_at, old.ends_at)
    if is_new_schedule or bounds_moved or job.paused != old.paused:
        job.wait_for_first_after(now if is_new_schedule or not old.next_at else min(now, _just_before(old.next_at)))
    elif job.next_at:
        job.wait_for_first_after(_just_before(job.next_at))
    if (is_new_schedule or bounds_moved) and job.schedule and not job.next_at and not job.timetable.next_after(now):
        if job.ends_at:
            raise ValidationError({"ends_at": _("The schedule never fires from now until that end time.")})
        raise ValidationError({"schedule": _("The schedule never fires: none of its times is still to come.")})


def _just_before(moment: datetime) -> datetime:
    return moment - timedelta(seconds=1)


def record_job(old: Job | None, new: Job | None) -> None:
    """`old` is None for a job that was added, and `new` for one that is about to be deleted."""
    states = [job for job in (old, new) if job]
    job = states[-1]
    if old and new:
        action = Message("Changed the job %(name)s", name=job.name)
    elif new:
        action = Message("Added the job %(name)s", name=job.name)
    else:
        action = Message("Deleted the job %(name)s", name=job.name)
    # The entry shows both states, so its owner sees it only if both were theirs to see.
    for_owner = all(each.is_for_owner and each.owner_id == job.owner_id for each in states)
    permission = "knugi.view_job" if for_owner else ""
    record(job, action, _values(old), _values(new), permission=permission, reader_id=job.owner_id)


def _values(job: Job | None) -> Values | None:
    if job is None:
        return None
    editable = {field.name for field in Job._meta.fields if field.editable}
    values = values_of(job, editable - {"id", "options", "confined"})
    if job.after and job.after.owner_id != job.owner_id:
        values[gettext_noop("run after")] = Message("Job #%(id)s of another owner", id=job.after_id)
    for name, option in kind_of(job.kind).options.items():
        value = job.options.get(name)
        if value and name in ADDRESSES:
            value = short_address(value, settings.DATA_DIR)
        label = dict(getattr(option.field, "choices", ())).get(value)
        values[option.field.label] = untranslated(label) if label else value
    return values
