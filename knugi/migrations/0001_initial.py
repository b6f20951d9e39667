import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import knugi.models.fields
import knugi.models.jobs
import knugi.models.pages


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("email", "E-mail"), ("slack", "Slack"), ("webhook", "Webhook (JSON)")],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                ("target", models.CharField(max_length=2048, verbose_name="destination")),
                (
                    "language",
                    models.CharField(
                        choices=[("en", "English"), ("ja", "日本語")],
                        default="en",
                        max_length=5,
                        verbose_name="language",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="added"),
                ),
            ],
            options={
                "verbose_name": "alert channel",
                "verbose_name_plural": "alert channels",
                "db_table": "alert_channels",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Facts",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("data", models.JSONField(encoder=knugi.models.pages.CompactJSON)),
            ],
            options={
                "db_table": "facts",
            },
        ),
        migrations.CreateModel(
            name="Host",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, unique=True)),
                ("in_hand", models.JSONField(default=list)),
                ("free_at", models.FloatField(default=0)),
                ("due_at", models.FloatField(db_index=True, null=True)),
                ("wanted_until", models.FloatField(default=0)),
                ("crawl_delay", models.FloatField(default=0)),
                ("paused_until", models.FloatField(default=0)),
                ("paused_by", models.BigIntegerField(null=True)),
                ("refusals", models.IntegerField(default=0)),
            ],
            options={
                "db_table": "hosts",
            },
        ),
        migrations.CreateModel(
            name="Pass",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "started_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name="started"),
                ),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
                ("cap", models.IntegerField(verbose_name="cap")),
                ("by_serve", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name": "pass",
                "verbose_name_plural": "passes",
                "db_table": "cron_passes",
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("crawl", "Crawl"),
                            ("import", "Import"),
                            ("load", "Load"),
                            ("export", "Export"),
                            ("query", "Query"),
                            ("delete", "Deletion"),
                            ("purge", "Removal of a product"),
                        ],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[("cron", "Cron"), ("manual", "Manual run"), ("hook", "Deploy hook"), ("job", "Job")],
                        default="manual",
                        max_length=10,
                        verbose_name="started by",
                    ),
                ),
                ("job_name", models.CharField(blank=True, db_index=True, max_length=128, verbose_name="job")),
                ("options", models.JSONField(default=dict)),
                ("output", models.JSONField(default=dict)),
                ("error", models.JSONField(null=True, verbose_name="error")),
                ("priority", models.SmallIntegerField(default=0, verbose_name="priority")),
                ("retries", models.SmallIntegerField(default=0, verbose_name="retries")),
                ("attempts", models.SmallIntegerField(default=0, verbose_name="attempts")),
                ("failures", models.SmallIntegerField(default=0)),
                ("crashes", models.SmallIntegerField(default=0)),
                ("not_before", models.DateTimeField(null=True)),
                ("done", models.BigIntegerField(default=0, verbose_name="rows")),
                ("total", models.BigIntegerField(null=True, verbose_name="total")),
                ("scheduled_at", models.DateTimeField(null=True, verbose_name="scheduled time")),
                ("last_scheduled_at", models.DateTimeField(null=True, verbose_name="previous scheduled time")),
                ("by_hand", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="created")),
                ("started_at", models.DateTimeField(null=True, verbose_name="started")),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
            ],
            options={
                "verbose_name": "task",
                "verbose_name_plural": "activity",
                "db_table": "tasks",
            },
        ),
        migrations.CreateModel(
            name="SystemStatus",
            fields=[
                ("id", models.IntegerField(default=1, editable=False, primary_key=True, serialize=False)),
                ("broker_trouble", models.JSONField(null=True)),
                ("last_tick_at", models.DateTimeField(null=True)),
                ("previous_tick_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "system_status",
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300)),
                ("is_celery", models.BooleanField(default=False)),
                ("alive_until", models.FloatField()),
            ],
            options={
                "db_table": "workers",
            },
        ),
        migrations.CreateModel(
            name="AppSettings",
            fields=[
                ("id", models.IntegerField(default=1, editable=False, primary_key=True, serialize=False)),
                (
                    "cron_max_urls_per_run",
                    models.IntegerField(
                        default=500,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                        verbose_name="URL cap per cron run",
                    ),
                ),
                (
                    "share_order",
                    models.CharField(
                        choices=[("id", "By id"), ("fair", "Fair shares")],
                        default="id",
                        max_length=10,
                        verbose_name="order of products",
                    ),
                ),
                (
                    "max_live_tasks",
                    models.IntegerField(
                        default=100,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="limit on live tasks",
                    ),
                ),
                ("heartbeat_url", models.CharField(blank=True, max_length=2048, verbose_name="heartbeat URL")),
            ],
            options={
                "verbose_name": "global settings",
                "verbose_name_plural": "global settings",
                "db_table": "app_settings",
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("cron_max_urls_per_run__range", (0, 100000)), ("id", 1)),
                        name="settings_within_limits",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        error_messages={"unique": "A job of this name already exists."},
                        max_length=128,
                        unique=True,
                        validators=[knugi.models.jobs.validate_name],
                        verbose_name="name",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("crawl", "Crawl"),
                            ("load", "Load"),
                            ("export", "Export"),
                            ("query", "Query"),
                            ("delete", "Deletion"),
                        ],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                ("comment", models.TextField(blank=True, max_length=2000, verbose_name="comment")),
                ("options", models.JSONField(blank=True, default=dict)),
                ("confined", models.BooleanField(default=False)),
                (
                    "priority",
                    models.IntegerField(
                        choices=[(2, "Highest"), (1, "High"), (0, "Normal"), (-1, "Low"), (-2, "Lowest")],
                        default=0,
                        verbose_name="priority",
                    ),
                ),
                (
                    "retries",
                    models.IntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10),
                        ],
                        verbose_name="retries",
                    ),
                ),
                ("schedule", models.CharField(blank=True, max_length=200, verbose_name="schedule")),
                (
                    "timezone",
                    models.CharField(
                        default=knugi.models.fields.server_zone,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            ),
                            knugi.models.fields.validate_zone,
                        ],
                        verbose_name="time zone",
                    ),
                ),
                (
                    "delay",
                    models.IntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(-2678400),
                            django.core.validators.MaxValueValidator(2678400),
                        ],
                        verbose_name="delay (seconds)",
                    ),
                ),
                ("starts_at", models.DateTimeField(blank=True, null=True, verbose_name="start time")),
                ("ends_at", models.DateTimeField(blank=True, null=True, verbose_name="end time")),
                ("paused", models.BooleanField(default=False, verbose_name="paused")),
                ("anchor", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("next_at", models.DateTimeField(blank=True, editable=False, null=True, verbose_name="next time")),
                ("due_at", models.DateTimeField(blank=True, db_index=True, editable=False, null=True)),
                (
                    "after",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="followers",
                        to="knugi.job",
                        verbose_name="run after",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
            ],
            options={
                "verbose_name": "job",
                "verbose_name_plural": "jobs",
                "db_table": "jobs",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ChainedFiring",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scheduled_at", models.DateTimeField()),
                ("last_scheduled_at", models.DateTimeField(null=True)),
                ("by_hand", models.BooleanField()),
                ("due_at", models.DateTimeField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="chained_firings", to="knugi.job"
                    ),
                ),
            ],
            options={
                "db_table": "chained_firings",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Product",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("address", models.CharField(blank=True, max_length=2048, verbose_name="site address")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="added"),
                ),
                ("deleted", models.BooleanField(default=False, editable=False)),
                ("incremental", models.BooleanField(default=False, verbose_name="incremental crawling")),
                (
                    "recheck_days",
                    models.IntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(365),
                        ],
                        verbose_name="check unchanged pages after (days)",
                    ),
                ),
                (
                    "user_agent",
                    models.CharField(
                        blank=True,
                        max_length=300,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[!-~]([ -~]*[!-~])?\\Z", "Use only ASCII letters, digits, spaces and punctuation."
                            )
                        ],
                        verbose_name="User-Agent",
                    ),
                ),
                ("ignore_robots", models.BooleanField(default=False, verbose_name="ignore robots.txt")),
                (
                    "secret_kind",
                    models.CharField(
                        blank=True,
                        choices=[("", "None"), ("basic", "HTTP Basic authentication"), ("header", "A secret header")],
                        max_length=10,
                        verbose_name="access secret",
                    ),
                ),
                (
                    "secret_name",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="user name or header name",
                    ),
                ),
                (
                    "secret_value",
                    models.CharField(
                        blank=True,
                        max_length=4000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="password or header value",
                    ),
                ),
                (
                    "members",
                    models.ManyToManyField(
                        blank=True, related_name="products", to=settings.AUTH_USER_MODEL, verbose_name="members"
                    ),
                ),
            ],
            options={
                "verbose_name": "product",
                "verbose_name_plural": "products",
                "db_table": "products",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Page",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.CharField(max_length=2048, verbose_name="URL")),
                ("decoded_url", models.TextField(blank=True)),
                ("added_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="added")),
                ("from_source", models.BooleanField(default=False)),
                ("lastmod", models.DateTimeField(null=True, verbose_name="last modified")),
                ("leaving", models.BooleanField(default=False)),
                ("retired", models.BooleanField(default=False, verbose_name="retired")),
                ("checked_at", models.DateTimeField(null=True, verbose_name="last checked")),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("fetched", "Fetched"),
                            ("robots_blocked", "Blocked by robots.txt"),
                            ("address_blocked", "Address not allowed"),
                            ("timeout", "Timed out"),
                            ("too_large", "Too large"),
                            ("error", "Error"),
                        ],
                        max_length=20,
                        verbose_name="outcome",
                    ),
                ),
                ("status", models.SmallIntegerField(null=True, verbose_name="status")),
                ("verdict", models.CharField(blank=True, max_length=30, verbose_name="indexability")),
                ("good_at", models.DateTimeField(null=True)),
                ("memory", models.JSONField(default=dict)),
                ("title", models.TextField(blank=True, verbose_name="title")),
                ("indexable_when_read", models.BooleanField(default=False)),
                ("schema_types", models.TextField(blank=True, db_default="", default="")),
                (
                    "facts",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="pages", to="knugi.facts"
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="knugi.host"
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pages",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "verbose_name": "page",
                "verbose_name_plural": "pages",
                "db_table": "pages",
            },
        ),
        migrations.AddField(
            model_name="job",
            name="product",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                to="knugi.product",
                verbose_name="product",
            ),
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=50, verbose_name="code")),
                ("key", models.CharField(blank=True, max_length=300)),
                ("values", models.JSONField(default=dict)),
                (
                    "severity",
                    models.CharField(
                        choices=[("error", "Error"), ("warning", "Warning"), ("notice", "Notice")],
                        max_length=10,
                        verbose_name="severity",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("resolved", "Resolved"), ("accepted", "Accepted")],
                        default="open",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("opened_at", models.DateTimeField(verbose_name="since")),
                ("resolved_at", models.DateTimeField(null=True, verbose_name="resolved")),
                ("from_first_crawl", models.BooleanField(default=False)),
                ("alerting", models.SmallIntegerField(db_default=0, default=0, editable=False)),
                (
                    "page",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="knugi.page",
                        verbose_name="page",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "verbose_name": "finding",
                "verbose_name_plural": "findings",
                "db_table": "findings",
            },
        ),
        migrations.CreateModel(
            name="DeployHook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token_hash", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_used_at", models.DateTimeField(null=True)),
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deploy_hook", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "deploy_hooks",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("leased_until", models.FloatField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.JSONField(null=True)),
                (
                    "channel",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="knugi.channel",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "alert_deliveries",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="channel",
            name="product",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="channels",
                to="knugi.product",
                verbose_name="product",
            ),
        ),
        migrations.CreateModel(
            name="AlertedCause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("kind", models.CharField(max_length=20)),
                ("code", models.CharField(max_length=200)),
                ("key", models.CharField(blank=True, max_length=300)),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "alerted_causes",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AcceptedCode",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=50, verbose_name="code")),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accepted_codes",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "db_table": "accepted_codes",
            },
        ),
        migrations.CreateModel(
            name="QueuedPage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rank", models.SmallIntegerField()),
                ("failures", models.SmallIntegerField(default=0)),
                ("crashes", models.SmallIntegerField(default=0)),
                ("not_before", models.FloatField(default=0)),
                (
                    "host",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="queue",
                        to="knugi.host",
                    ),
                ),
                (
                    "page",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="queued", to="knugi.page"
                    ),
                ),
            ],
            options={
                "db_table": "crawl_queue",
            },
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="report",
                        serialize=False,
                        to="knugi.task",
                    ),
                ),
                ("columns", models.JSONField()),
                ("packed_rows", models.BinaryField()),
            ],
            options={
                "db_table": "reports",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "task",
                    models.OneToOneField(
                        db_column="id",
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="knugi.task",
                    ),
                ),
                ("interval_seconds", models.IntegerField(verbose_name="crawl interval (seconds)")),
                ("broken", models.IntegerField(default=0, verbose_name="failed pages")),
                ("postponed", models.IntegerField(default=0, verbose_name="not tried")),
                ("down_origins", models.JSONField(default=list)),
            ],
            options={
                "verbose_name": "run",
                "verbose_name_plural": "runs",
                "db_table": "crawl_runs",
            },
            bases=("knugi.task",),
        ),
        migrations.AddField(
            model_name="task",
            name="job",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="tasks",
                to="knugi.job",
                verbose_name="job",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="owner",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="product",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tasks",
                to="knugi.product",
                verbose_name="product",
            ),
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cause", models.CharField(max_length=200)),
                ("message", models.JSONField()),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("alerted", models.BooleanField(default=False)),
                (
                    "product",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.product"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="knugi.task"
                    ),
                ),
            ],
            options={
                "db_table": "notices",
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("checked_at", models.DateTimeField(db_index=True, verbose_name="checked")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("fetched", "Fetched"),
                            ("robots_blocked", "Blocked by robots.txt"),
                            ("address_blocked", "Address not allowed"),
                            ("timeout", "Timed out"),
                            ("too_large", "Too large"),
                            ("error", "Error"),
                        ],
                        max_length=20,
                        verbose_name="outcome",
                    ),
                ),
                ("status", models.SmallIntegerField(null=True, verbose_name="status")),
                ("final_status", models.SmallIntegerField(null=True, verbose_name="final status")),
                ("redirects", models.JSONField(default=list, verbose_name="redirects")),
                ("cause", models.CharField(blank=True, max_length=20, verbose_name="cause")),
                ("detail", models.TextField(blank=True)),
                ("verdict", models.CharField(max_length=30, verbose_name="indexability")),
                ("elapsed_ms", models.IntegerField(verbose_name="time (ms)")),
                ("size", models.IntegerField(verbose_name="size (bytes)")),
                ("content_type", models.CharField(blank=True, max_length=100, verbose_name="content type")),
                (
                    "facts",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="results", to="knugi.facts"
                    ),
                ),
                (
                    "page",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="knugi.page",
                        verbose_name="page",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "verbose_name": "result",
                "verbose_name_plural": "results",
                "db_table": "crawl_results",
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seen_at", models.DateTimeField(db_index=True, verbose_name="seen")),
                ("field", models.TextField(verbose_name="field")),
                ("before", models.TextField(blank=True, verbose_name="before")),
                ("after", models.TextField(blank=True, verbose_name="after")),
                ("alerted", models.BooleanField(db_default=False, default=False, editable=False)),
                (
                    "page",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="knugi.page",
                        verbose_name="page",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="knugi.result",
                        verbose_name="result",
                    ),
                ),
            ],
            options={
                "verbose_name": "change",
                "verbose_name_plural": "changes",
                "db_table": "changes",
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("enabled", models.BooleanField(default=True, verbose_name="automatic runs")),
                ("days", models.JSONField(blank=True, default=list, verbose_name="run days of the month")),
                (
                    "interval_seconds",
                    models.IntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="crawl interval (seconds)",
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        default=knugi.models.fields.server_zone,
                        max_length=64,
                        validators=[knugi.models.fields.validate_zone],
                        verbose_name="time zone",
                    ),
                ),
                (
                    "priority",
                    models.IntegerField(
                        choices=[(2, "Highest"), (1, "High"), (0, "Normal"), (-1, "Low"), (-2, "Lowest")],
                        default=0,
                        verbose_name="priority",
                    ),
                ),
                (
                    "retries",
                    models.IntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10),
                        ],
                        verbose_name="retries",
                    ),
                ),
                (
                    "hours_from",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(23),
                        ],
                        verbose_name="crawl from (hour)",
                    ),
                ),
                (
                    "hours_until",
                    models.IntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(23),
                        ],
                        verbose_name="crawl until (hour)",
                    ),
                ),
                (
                    "last_triggered_date",
                    models.DateField(blank=True, editable=False, null=True, verbose_name="last triggered date"),
                ),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("reviewed_on", models.DateField(blank=True, editable=False, null=True)),
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedule",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "verbose_name": "cron schedule",
                "verbose_name_plural": "cron schedules",
                "db_table": "cron_schedule",
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "address",
                    models.CharField(
                        blank=True,
                        max_length=2048,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="source",
                    ),
                ),
                (
                    "column",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="URL column",
                    ),
                ),
                ("follow_links", models.BooleanField(default=False, verbose_name="follow links")),
                ("include", models.TextField(blank=True, verbose_name="include only")),
                ("exclude", models.TextField(blank=True, verbose_name="exclude")),
                ("synced_on", models.DateField(blank=True, editable=False, null=True)),
                (
                    "pages",
                    models.ManyToManyField(db_table="source_pages", editable=False, related_name="+", to="knugi.page"),
                ),
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="source",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "verbose_name": "source",
                "verbose_name_plural": "sources",
                "db_table": "sources",
            },
        ),
        migrations.CreateModel(
            name="TaskLine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("message", models.JSONField()),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="lines", to="knugi.task"
                    ),
                ),
            ],
            options={
                "db_table": "task_log",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("data", models.BinaryField()),
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="upload", to="knugi.task"
                    ),
                ),
            ],
            options={
                "db_table": "uploads",
            },
        ),
        migrations.CreateModel(
            name="WatchedField",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=50,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "selector",
                    models.CharField(
                        max_length=300,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="CSS selector",
                    ),
                ),
                (
                    "attribute",
                    models.CharField(
                        blank=True,
                        max_length=50,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="attribute",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="watched_fields",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "verbose_name": "watched field",
                "verbose_name_plural": "watched fields",
                "db_table": "watched_fields",
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="task",
            name="worker",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="tasks", to="knugi.worker"
            ),
        ),
        migrations.AddField(
            model_name="host",
            name="worker",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="hosts", to="knugi.worker"
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("retired", False)),
                fields=["product", "checked_at", "id"],
                name="pages_in_crawl_order",
            ),
        ),
        migrations.AddConstraint(
            model_name="page",
            constraint=models.UniqueConstraint(fields=("product", "url"), name="one_page_per_url"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=["state", "severity", "product", "code", "key", "from_first_crawl", "opened_at", "resolved_at"],
                name="findings_by_cause",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("alerting", 0), ("severity", "error")),
                fields=["product", "alerting"],
                name="errors_to_alert",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("alerting", 1), ("resolved_at__isnull", False), ("severity", "error")),
                fields=["product", "alerting"],
                name="fixes_to_alert",
            ),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(
                condition=models.Q(("resolved_at__isnull", True)),
                fields=("page", "code", "key"),
                name="one_finding_per_problem",
            ),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(
                condition=models.Q(("page__isnull", True), ("resolved_at__isnull", True)),
                fields=("product", "key", "code"),
                name="one_finding_per_host_problem",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(condition=models.Q(("due_at", None)), fields=["created_at"], name="deliveries_by_age"),
        ),
        migrations.AddIndex(
            model_name="alertedcause",
            index=models.Index(fields=["product", "day", "kind", "code", "key"], name="causes_of_the_day"),
        ),
        migrations.AddConstraint(
            model_name="acceptedcode",
            constraint=models.UniqueConstraint(fields=("product", "code"), name="code_accepted_once"),
        ),
        migrations.AddField(
            model_name="run",
            name="cron_pass",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="runs", to="knugi.pass"
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="results",
                to="knugi.run",
                verbose_name="run",
            ),
        ),
        migrations.AddField(
            model_name="queuedpage",
            name="run",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="queue", to="knugi.run"
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("alerted", False), ("field", "source")),
                fields=["product"],
                name="departures_to_alert",
            ),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.CheckConstraint(
                condition=models.Q(("interval_seconds__range", (0, 3600)), ("retries__range", (0, 10))),
                name="schedule_within_limits",
            ),
        ),
        migrations.AddConstraint(
            model_name="watchedfield",
            constraint=models.UniqueConstraint(fields=("product", "name"), name="one_watched_field_per_name"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                condition=models.Q(("by_hand", False)), fields=("job", "scheduled_at"), name="each_time_fires_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(fields=("run", "page"), name="page_recorded_once_per_run"),
        ),
        migrations.AddIndex(
            model_name="queuedpage",
            index=models.Index(fields=["host", "rank", "id"], name="queue_in_order"),
        ),
        migrations.AddConstraint(
            model_name="queuedpage",
            constraint=models.UniqueConstraint(fields=("run", "page"), name="page_queued_once_per_run"),
        ),
    ]
