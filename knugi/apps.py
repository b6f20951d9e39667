from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig
from django.db.models.signals import post_migrate


class KnugiConfig(AppConfig):
    name = "knugi"
    verbose_name = "Knugi"
    default = True

    def ready(self) -> None:
        from knugi.db import counters  # noqa: F401  (its signal handlers)
        from knugi.teams import accounts  # noqa: F401  (its signal handlers)
        from knugi.teams.groups import provide_groups

        post_migrate.connect(provide_groups, sender=self)


class ConsoleConfig(SimpleAdminConfig):
    """Django's admin without discovery at start-up: `knugi.urls` loads the screens, so commands need not."""

    default = False
    default_site = "knugi.admin.site.ConsoleSite"
