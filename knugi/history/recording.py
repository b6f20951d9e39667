"""Writing an entry, in the name of whoever is acting."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db.models import Model
from django.utils.translation import gettext_noop

from knugi.history.values import NAMED, Values, differences, first_few
from knugi.messages import Message
from knugi.models import HistoryEntry, Product
from knugi.net.urls import readable

_acting_user: ContextVar[Any] = ContextVar("acting_user", default=None)


@contextmanager
def acting_as(user: Any) -> Iterator[None]:
    """Set once for each request and each task. Without a user, the history names a command or the shell."""
    token = _acting_user.set(user)
    try:
        yield
    finally:
        _acting_user.reset(token)


def record(
    subject: Model,
    action: Message,
    before: Values | None = None,
    after: Values | None = None,
    *,
    product: Product | None = None,
    permission: str = "knugi.view_product",
    reader_id: int | None = None,
) -> None:
    """Nothing is written if `before` and `after` are both given and alike.

    The entry belongs to `product`, by default the subject or its own. Its members see it if they have `permission`.
    """
    changes = differences(before, after)
    if before is not None and after is not None and not changes:
        return
    product = product or (subject if isinstance(subject, Product) else getattr(subject, "product", None))
    user = _acting_user.get()
    HistoryEntry.objects.create(
        user_id=user.pk if user else None,
        username=user.get_username() if user else "",
        product=product,
        product_name=product.name if product else "",
        subject_type=subject._meta.model_name or "",
        subject_id=subject.pk,
        action=action.dump(),
        changes=changes,
        permission=permission,
        reader_id=reader_id,
    )


def record_pages(product: Product, action: Message, urls: Sequence[str], count: int, *, deleted: bool = False) -> None:
    """Of the `count` pages that were added or deleted, the first few are named."""
    pages = {gettext_noop("pages"): first_few([readable(url) for url in urls[:NAMED]], count)}
    record(product, action, pages if deleted else None, None if deleted else pages, permission="knugi.view_page")
