"""Changes to jobs, for the history of who changed what."""

from django.utils.translation import gettext_noop

from knugi.history import Values, record, untranslated, values_of
from knugi.jobs.kinds import kind_of
from knugi.messages import Message
from knugi.models.jobs import Job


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
        label = dict(getattr(option.field, "choices", ())).get(value)
        values[option.field.label] = untranslated(label) if label else value
    return values
