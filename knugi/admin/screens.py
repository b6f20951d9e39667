"""Registering the screens that belong to no model."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied

View = Callable[..., Any]

SCREENS: list[tuple[str, str, View]] = []


def screen(route: str, name: str, *, perm: str | None = None, superuser: bool = False) -> Callable[[View], View]:
    """Serve a view at /admin/`route` as `admin:name`, to staff who have `perm` or, if so asked, to superusers only."""

    def register(view: View) -> View:
        @wraps(view)
        def guarded(request: Any, *args: Any, **kwargs: Any) -> Any:
            if (superuser and not request.user.is_superuser) or (perm and not request.user.has_perm(perm)):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        SCREENS.append((route, name, guarded))
        return view

    return register
