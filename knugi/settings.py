"""Django's settings. Operators set KNUGI_ variables instead: see docs/reference/configuration.md."""

import os
from datetime import timedelta
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import tzlocal

from knugi import config

_config = config.Config()

DATA_DIR = _config.data_dir
SECRET_KEY = _config.secret_key
# A name such as `Asia/Tokyo`: the zone of the console, the logs and new products. Default: the machine's.
_zone = _config.get("KNUGI_TIME_ZONE", config.time_zone, "")
TIME_ZONE = _zone or tzlocal.get_localzone_name() or "UTC"

# The password of the user `admin`, read only by the setup that creates it. Default: random, printed once.
KNUGI_ADMIN_PASSWORD = _config.get("KNUGI_ADMIN_PASSWORD", str, "")
# Networks that pages, links, staging sites, sources, webhooks and the heartbeat may also be on, such as
# `10.0.0.0/8,127.0.0.1`. Default: none: public addresses only.
KNUGI_ALLOW_NETWORKS: list[Any] = _config.get("KNUGI_ALLOW_NETWORKS", config.networks, [])
# The address that people open, without a path. It sets the allowed host, the CSRF origin and the links in alerts. With
# `https`, also secure cookies, HSTS and the redirect from `http`. Default: none: loopback only.
KNUGI_BASE_URL = _config.get("KNUGI_BASE_URL", config.base_url, "")
# `redis://HOST:PORT/NUMBER`, `rediss://…` or `redis+socket://…`: Celery workers do the crawling. Default: none.
KNUGI_BROKER_URL = _config.get("KNUGI_BROKER_URL", config.broker, "")
# A PEM file of certificate authorities to trust instead, for sites, webhooks and the mail server. Default: the usual
# public authorities.
KNUGI_CA_BUNDLE = _config.get("KNUGI_CA_BUNDLE", _config.existing_file, "")
# The browser for rendering. Default: The first Chromium or Chrome that starts.
KNUGI_CHROMIUM = _config.get("KNUGI_CHROMIUM", str, "")
# The sender of alerts: `knugi@example.com` or `Knugi <knugi@example.com>`. Default: the mail server's user name if that
# is an address; else `knugi@` and the host of `KNUGI_BASE_URL`, or `localhost`.
KNUGI_EMAIL_FROM = _config.get("KNUGI_EMAIL_FROM", config.mailbox, "")
# The mail server, such as `smtp+tls://USER:PASSWORD@HOST`. Default: none: no e-mail.
KNUGI_MAIL_SERVER: dict[str, Any] = _config.get("KNUGI_EMAIL_URL", config.mail_server, {})
# Where Search Console's API is. Default: `https://searchconsole.googleapis.com`.
KNUGI_GOOGLE_API_URL = _config.get("KNUGI_GOOGLE_API_URL", config.base_url, "https://searchconsole.googleapis.com")
# Seconds for one attempt at a page, redirects and body included. Default: 30.
KNUGI_FETCH_TIMEOUT = _config.get("KNUGI_FETCH_TIMEOUT", config.seconds, 30.0)
# What is reached directly, such as `intra.example.com,10.0.0.0/8`. A domain covers its subdomains; a network covers
# hosts that are written as addresses. Default: none.
KNUGI_NO_PROXY: list[Any] = _config.get("KNUGI_NO_PROXY", config.domains_and_networks, [])
# How long a site must fail before it is told, up to 3600. 0 tells at once. Default: 180.
KNUGI_OUTAGE_SECONDS = _config.get("KNUGI_OUTAGE_SECONDS", config.outage_seconds, 180)
# `yes` says that the proxy itself refuses private addresses, so plain HTTP may be handed to it by name. Default: `no`.
KNUGI_PROXY_GUARDS = _config.get("KNUGI_PROXY_GUARDS", config.yes_or_no, False)
# `http://HOST:PORT` or `http://USER:PASSWORD@HOST:PORT`: a company's proxy. Default: none: direct connections.
KNUGI_PROXY_SERVER: dict[str, Any] = _config.get("KNUGI_PROXY_URL", config.proxy_server, {})
# The hosts that one process crawls at once, 1 to 512. Default: 128.
KNUGI_THREADS = _config.get("KNUGI_THREADS", config.thread_count, 128)
# The one IP address whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed. `*` believes everyone, and is safe
# only where nothing but the proxy can reach the port. Default: loopback when `KNUGI_BASE_URL` is set; else none.
KNUGI_TRUSTED_PROXY = _config.get("KNUGI_TRUSTED_PROXY", config.proxy, "")

# Database

_sqlite: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": "knugi.sqlite3"}
# `postgres://USER:PASSWORD@HOST:PORT/NAME` or `sqlite:////PATH`. Options follow as a query, such as `?sslmode=require`.
# PostgreSQL needs `pip install "psycopg[binary]"`. Default: SQLite in the data folder.
_database = _config.get("KNUGI_DATABASE_URL", config.database, _sqlite)
if _database["ENGINE"] == _sqlite["ENGINE"]:
    _database["NAME"] = _config.sqlite_file(_database["NAME"])
    _options = {
        # Taking the write lock at the start lets a transaction wait its turn instead of failing half-way.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # A checkpoint waits for the disk, and by default a busy crawl would have one after each transaction.
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; "
            "PRAGMA wal_autocheckpoint=12000; PRAGMA journal_size_limit=67108864"
        ),
    }
else:
    _options = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
# A cursor that outlives its transaction fails behind a pooler such as PgBouncer.
_database["DISABLE_SERVER_SIDE_CURSORS"] = True
DATABASES = {"default": _database | {"OPTIONS": _options | _database.get("OPTIONS", {})}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Cron

# What cron's empty environment would lack. libpq reads the PG variables by itself, and the S3 library the AWS ones.
CRON_ENVIRONMENT = {name: value for name, value in _config.from_environment.items() if name != "KNUGI_ADMIN_PASSWORD"}
if _database["ENGINE"] != _sqlite["ENGINE"]:
    CRON_ENVIRONMENT |= {name: value for name, value in os.environ.items() if name.startswith("PG")}
if find_spec("s3fs"):
    CRON_ENVIRONMENT |= {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
if "TZ" in os.environ and not _zone:
    CRON_ENVIRONMENT["KNUGI_TIME_ZONE"] = TIME_ZONE
# Installed lines hold a hash of this entry, so it must never change.
CRONJOBS = [("0 * * * *", "knugi.crontab.line.become_run_cron")]
# django-crontab only wants this to exist: `knugi.crontab.table` gives it the quoted command.
CRONTAB_DJANGO_MANAGE_PATH = config.PACKAGE_DIR / "__main__.py"

# The console

DEFAULT_BIND = "127.0.0.1:8000"
# What links from outside the console start with.
CONSOLE_URL = KNUGI_BASE_URL or f"http://{DEFAULT_BIND}"
_host = urlsplit(KNUGI_BASE_URL).hostname or "localhost"

INSTALLED_APPS = [
    "knugi",
    "knugi.apps.ConsoleConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "axes",
    "django_crontab",
]
MIDDLEWARE = [
    "knugi.middleware.content_security_policy",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "knugi.middleware.api_urls",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "knugi.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [config.ASSET_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["knugi.templatetags.form_ids"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [config.ASSET_DIR / "static"]
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ja", "日本語")]

# Mail servers often take only their own account as the sender.
_account = KNUGI_MAIL_SERVER.get("username", "")
_sender = _account if "@" in _account else f"knugi@{'localhost' if ':' in _host else _host}"
DEFAULT_FROM_EMAIL = KNUGI_EMAIL_FROM or f"Knugi <{_sender}>"

# Security

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if KNUGI_BASE_URL:
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [KNUGI_BASE_URL]
if KNUGI_BASE_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(KNUGI_BASE_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz/?$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains and its preload list bind the operator's other sites, which is not for Knugi to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
# Behind a proxy everyone shares one address, so the address alone must never lock anyone out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "knugi.views.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(message)s", "datefmt": "%Y-%m-%dT%H:%M:%S%z"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        # The answer says what to set. Anyone can send such a request, and each would log a traceback.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        # runserver would log the query of a failed request, and a share link's is a secret.
        "django.server": {"level": "CRITICAL"},
        # Its warnings quote URLs, and a webhook's is a secret.
        "urllib3": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
