"""What users set up in a product that they can no longer see, until a superuser keeps or ends it."""

from typing import NamedTuple

from django.contrib.auth.models import User

from knugi.alerts.channels import remove_channel
from knugi.crawl.deploy_hook import revoke_token
from knugi.history import record
from knugi.jobs.editing import update_job
from knugi.messages import Message
from knugi.models import HistoryEntry, Product
from knugi.models.alerts import Channel
from knugi.models.api_access import DeployHook
from knugi.models.jobs import Job


class Leftover(NamedTuple):
    row: Channel | DeployHook | Job
    # Empty if the history does not tell who set it up.
    username: str

    @property
    def kind(self) -> str:
        return self.row._meta.model_name or ""

    @property
    def key(self) -> str:
        return f"{self.kind}-{self.row.pk}"


def leftovers() -> list[Leftover]:
    found = []
    hooks = DeployHook.objects.filter(product__deleted=False)
    for row in (*Channel.objects.kept().select_related("product"), *hooks.select_related("product")):
        # Whoever added it, or last chose to keep it, answers for it.
        entry = HistoryEntry.objects.about(row).select_related("user").first()
        if entry is None:
            if row.product and _has_former_member(row.product):
                found.append(Leftover(row, ""))
        elif entry.username and not _has_access(entry.user, row.product):
            found.append(Leftover(row, entry.username))
    jobs = Job.objects.kept().filter(paused=False).select_related("product", "owner")
    return found + [Leftover(job, job.owner.username) for job in jobs if job.owner and job.why_owner_may_not()]


def keep(leftover: Leftover, user: User) -> None:
    """From now on `user` answers for it, or owns the job."""
    match row := leftover.row:
        case Job():
            update_job(row, owner=user)
        case Channel():
            record(row, Message("Kept the alert channel #%(id)s", id=row.pk), permission="knugi.view_channel")
        case DeployHook():
            record(row, Message("Kept the deploy hook’s token"))


def end(leftover: Leftover) -> None:
    match row := leftover.row:
        case Job():
            update_job(row, paused=True)
        case Channel():
            remove_channel(row)
        case DeployHook():
            revoke_token(row.product)


def _has_access(user: User | None, product: Product | None) -> bool:
    if user is None:
        return False
    if product is None:
        return user.is_active and user.is_staff and user.is_superuser
    return Product.objects.visible_to(user).filter(pk=product.pk).exists()


def _has_former_member(product: Product) -> bool:
    ever = {*HistoryEntry.objects.filter(product=product, subject_type="user").values_list("subject_id", flat=True)}
    ever |= {*product.members.values_list("pk", flat=True)}
    users = User.objects.in_bulk(ever)
    return not all(_has_access(users.get(pk), product) for pk in ever)
