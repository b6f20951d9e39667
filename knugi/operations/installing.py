"""Making an installation ready. Loading the settings has already made its data folder and key."""

import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from filelock import FileLock

ADMIN = "admin"


def set_up() -> str | None:
    """Migrate, and create the first admin. Safe to repeat. Returns the password if it made one up just now."""
    with FileLock(settings.DATA_DIR / "setup.lock"):
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        if User.objects.exists():
            return None
        password = settings.KNUGI_ADMIN_PASSWORD or secrets.token_urlsafe(12)
        User.objects.create_superuser(ADMIN, password=password)
    return None if settings.KNUGI_ADMIN_PASSWORD else password
