from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig


class KnugiConfig(AppConfig):
    name = "knugi"
    verbose_name = "Knugi"
    default = True


class ConsoleConfig(SimpleAdminConfig):
    """Django's admin without discovery at start-up: `knugi.urls` loads the screens, so commands need not."""

    default = False
    default_site = "knugi.admin.site.ConsoleSite"
