import datetime
from typing import Any

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import knugi.models.pages
from knugi.migrations import _0004_findings, _0004_history


def move_data(apps: Any, schema_editor: Any) -> None:
    _0004_findings.forward(apps)
    _0004_history.move_to_history(apps)
    _check_keys(schema_editor)


def move_data_back(apps: Any, schema_editor: Any) -> None:
    _0004_findings.backward(apps)
    _0004_history.move_to_edits(apps)
    _check_keys(schema_editor)


def _check_keys(schema_editor: Any) -> None:
    """PostgreSQL alters no table while checks of its foreign keys are waiting for the commit."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("knugi", "0003_search_index_and_edits"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RunSQL("DROP INDEX IF EXISTS pages_to_search", migrations.RunSQL.noop),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("secret_hash", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "db_table": "api_tokens",
                "ordering": ["id"],
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CodeSeverity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=50, verbose_name="code")),
                (
                    "severity",
                    models.CharField(
                        choices=[("error", "Error"), ("warning", "Warning"), ("notice", "Notice")],
                        max_length=10,
                        verbose_name="severity",
                    ),
                ),
            ],
            options={
                "db_table": "code_severities",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="comparison",
                        serialize=False,
                        to="knugi.task",
                    ),
                ),
                ("result", models.JSONField()),
            ],
            options={
                "db_table": "comparisons",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DailyTotal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("is_final", models.BooleanField(default=False)),
                ("pages", models.IntegerField(null=True)),
                ("indexable", models.IntegerField(null=True)),
                ("rich_results", models.JSONField(null=True)),
                ("errors", models.IntegerField(default=0)),
                ("checks", models.IntegerField(null=True)),
                ("spot_checks", models.IntegerField(null=True)),
            ],
            options={
                "db_table": "daily_totals",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HistoryEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("username", models.TextField(default="")),
                ("product_name", models.TextField(default="")),
                ("subject_type", models.CharField(max_length=100)),
                ("subject_id", models.BigIntegerField()),
                ("action", models.JSONField()),
                ("changes", models.JSONField(default=list)),
                ("permission", models.CharField(default="", max_length=100)),
                ("reader_id", models.BigIntegerField(null=True)),
            ],
            options={
                "db_table": "history",
                "ordering": ["-id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LinkBlock",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                ("data", models.BinaryField()),
            ],
            options={
                "db_table": "link_blocks",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LinkSummary",
            fields=[
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="knugi.product",
                    ),
                ),
                ("targets", models.IntegerField(default=0)),
                ("checked", models.IntegerField(default=0)),
                ("hosts", models.JSONField(default=list)),
                ("unlisted", models.JSONField(default=list)),
            ],
            options={
                "db_table": "link_summaries",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LinkTarget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.CharField(max_length=2048)),
                ("checked_at", models.DateTimeField(null=True)),
                ("answer", models.JSONField(null=True)),
                ("good_at", models.DateTimeField(null=True)),
                ("allowed_at", models.DateTimeField(null=True)),
                ("failing_since", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "link_targets",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PageGroup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, default="", max_length=100, verbose_name="name")),
                ("pattern", models.TextField(verbose_name="pattern")),
                ("layout", models.IntegerField(null=True)),
                ("example", models.TextField(blank=True, default="")),
            ],
            options={
                "verbose_name": "page group",
                "verbose_name_plural": "page groups",
                "db_table": "page_groups",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PageLinks",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("changed_at", models.DateTimeField()),
                ("blocks", models.BinaryField()),
                ("targets", models.BinaryField()),
                ("gained", models.BinaryField(default=b"")),
            ],
            options={
                "db_table": "page_links",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PagePosition",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="position",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("clicks", models.IntegerField(null=True)),
                ("was_linked", models.BooleanField()),
            ],
            options={
                "db_table": "page_positions",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PageRendering",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="rendering",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("rendered_at", models.DateTimeField()),
                ("differed_at", models.DateTimeField(null=True)),
                ("differences", models.JSONField(default=list)),
                ("sides", models.JSONField(default=dict, encoder=knugi.models.pages.CompactJSON)),
                ("errors", models.JSONField(default=list)),
                ("failed_requests", models.JSONField(default=list)),
                ("failure", models.CharField(blank=True, max_length=20)),
            ],
            options={
                "db_table": "page_renderings",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PageText",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="text",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("prose", models.IntegerField()),
                ("linked", models.IntegerField()),
                ("pieces", models.BinaryField()),
                ("script", models.CharField(blank=True, max_length=10)),
                ("garbled", models.SmallIntegerField()),
                ("asks_password", models.BooleanField()),
                ("drawn_by_script", models.BooleanField()),
                ("layout", models.IntegerField()),
                ("amount", models.IntegerField()),
                ("fingerprint", models.IntegerField(db_index=True)),
                ("excerpt", models.TextField(blank=True)),
                ("rewritten_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "page_texts",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="QueuedCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=10)),
                ("failures", models.SmallIntegerField(default=0)),
                ("not_before", models.FloatField(default=0)),
            ],
            options={
                "db_table": "link_queue",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RedirectMap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("is_kept", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "db_table": "redirect_maps",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RedirectRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("line", models.TextField()),
                ("old", models.CharField(max_length=2048)),
                ("new", models.CharField(max_length=2048)),
                ("contradicts", models.TextField(blank=True)),
                ("fault", models.CharField(blank=True, max_length=50)),
                ("key", models.CharField(blank=True, max_length=300)),
                ("values", models.JSONField(default=dict)),
                ("checked_at", models.DateTimeField(null=True)),
                ("good_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "redirect_rows",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RepeatedText",
            fields=[
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="knugi.product",
                    ),
                ),
                ("in_a_group", models.JSONField(default=list)),
                ("across_groups", models.JSONField(default=list)),
                ("menus", models.IntegerField(default=0)),
            ],
            options={
                "db_table": "repeated_texts",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RobotsVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("origin", models.CharField(max_length=2048)),
                ("text", models.TextField(blank=True)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "db_table": "robots_versions",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RunChecks",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="checks",
                        serialize=False,
                        to="knugi.run",
                    ),
                ),
                ("queued", models.IntegerField(default=0)),
                ("done", models.IntegerField(default=0)),
                ("chosen_after", models.IntegerField(default=0)),
                ("hubs_read", models.BooleanField(default=False)),
            ],
            options={
                "db_table": "run_checks",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Screenshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("taken_at", models.DateTimeField()),
                ("is_sound", models.BooleanField()),
                ("image", models.BinaryField()),
            ],
            options={
                "db_table": "screenshots",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ShareLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("secret_hash", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                ("table", models.CharField(max_length=30)),
                ("filters", models.TextField(blank=True)),
                ("language", models.CharField(max_length=10)),
            ],
            options={
                "db_table": "share_links",
                "ordering": ["id"],
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SpotState",
            fields=[
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="spot_state",
                        serialize=False,
                        to="knugi.product",
                    ),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("seen_well_at", models.DateTimeField(null=True)),
                ("requests", models.IntegerField(default=0)),
                ("most_pages", models.IntegerField(null=True)),
                ("last_group", models.BigIntegerField(default=0)),
                ("sitemap_read_for", models.CharField(max_length=2048, null=True)),
                ("redirects", models.JSONField(default=dict)),
            ],
            options={
                "db_table": "spot_states",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Staging",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hosts", models.JSONField(blank=True, default=list, verbose_name="staging hosts")),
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
            ],
            options={
                "db_table": "staging_settings",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("sent_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("location", models.TextField(blank=True)),
                ("answer", models.TextField(blank=True)),
            ],
            options={
                "db_table": "form_submissions",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ToldCause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_notice", models.BooleanField(default=False)),
                ("code", models.CharField(max_length=200)),
                ("key", models.CharField(blank=True, max_length=300)),
                (
                    "told_at",
                    models.DateTimeField(default=datetime.datetime(2000, 1, 1, 0, 0, tzinfo=datetime.UTC)),
                ),
                ("open", models.IntegerField(default=0)),
                ("reach", models.IntegerField(default=0)),
                ("mid_crawl", models.BooleanField(default=False)),
                ("openings", models.JSONField(default=list)),
                ("flapping", models.BooleanField(default=False)),
            ],
            options={
                "db_table": "told_causes",
                "default_permissions": (),
            },
        ),
        migrations.RemoveConstraint(
            model_name="acceptedcode",
            name="code_accepted_once",
        ),
        migrations.RemoveConstraint(
            model_name="finding",
            name="one_finding_per_host_problem",
        ),
        migrations.RemoveIndex(
            model_name="finding",
            name="findings_by_cause",
        ),
        migrations.RemoveIndex(
            model_name="page",
            name="pages_by_host",
        ),
        migrations.AddField(
            model_name="acceptedcode",
            name="key",
            field=models.CharField(blank=True, max_length=300),
        ),
        migrations.AddField(
            model_name="channel",
            name="name",
            field=models.CharField(blank=True, default="", max_length=60, verbose_name="name"),
        ),
        migrations.AddField(
            model_name="channel",
            name="paused_until",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="channel",
            name="token",
            field=models.CharField(blank=True, default="", max_length=200, verbose_name="API token"),
        ),
        migrations.AddField(
            model_name="delivery",
            name="fates",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="finding",
            name="accepted_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="finding",
            name="accepted_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="findings",
                to="knugi.acceptedcode",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="last_good_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="finding",
            name="revision",
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="finding",
            name="subject",
            field=models.CharField(blank=True, max_length=2048),
        ),
        migrations.AddField(
            model_name="finding",
            name="subject_kind",
            field=models.CharField(
                choices=[
                    ("page", "Page"),
                    ("host", "Host"),
                    ("source", "Source"),
                    ("product", "Product"),
                    ("redirect", "Redirect"),
                    ("target", "Target"),
                ],
                default="page",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="widespread",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="host",
            name="unavailable",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="first_layout",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="held",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="is_sorted",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="marked_as_key",
            field=models.BooleanField(db_default=False, default=False, verbose_name="key page"),
        ),
        migrations.AddField(
            model_name="product",
            name="check_links",
            field=models.CharField(
                choices=[("own", "On the site’s own hosts"), ("all", "On all hosts"), ("none", "Make no requests")],
                db_default="own",
                default="own",
                max_length=4,
                verbose_name="check links",
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="device",
            field=models.CharField(
                choices=[("mobile", "Smartphone"), ("desktop", "Desktop")],
                db_default="desktop",
                default="mobile",
                max_length=10,
                verbose_name="device",
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="link_hosts",
            field=models.JSONField(blank=True, default=list, verbose_name="other hosts to check"),
        ),
        migrations.AddField(
            model_name="product",
            name="render",
            field=models.CharField(
                choices=[
                    ("off", "Never: read pages as they are sent"),
                    ("auto", "Where scripts change what matters"),
                    ("always", "Every page"),
                ],
                db_default="off",
                default="off",
                max_length=10,
                verbose_name="rendering",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="most_requests",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="requests",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="schedule",
            name="spot_checks",
            field=models.BooleanField(db_default=False, default=False, verbose_name="spot checks"),
        ),
        migrations.AddField(
            model_name="schedule",
            name="switched_off_on",
            field=models.DateField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="source",
            name="encoding",
            field=models.CharField(blank=True, max_length=50, verbose_name="Encoding"),
        ),
        migrations.AddField(
            model_name="source",
            name="filled_sitemaps",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.AddField(
            model_name="source",
            name="robots_named_sitemaps",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="systemstatus",
            name="alert_failures",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="task",
            name="quiet",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="upload",
            name="original",
            field=models.BinaryField(null=True),
        ),
        migrations.AlterField(
            model_name="channel",
            name="kind",
            field=models.CharField(
                choices=[
                    ("email", "E-mail"),
                    ("slack", "Slack"),
                    ("teams", "Microsoft Teams"),
                    ("google_chat", "Google Chat"),
                    ("discord", "Discord"),
                    ("chatwork", "Chatwork"),
                    ("webhook", "Webhook (JSON)"),
                ],
                max_length=20,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="finding",
            name="state",
            field=models.CharField(
                choices=[("open", "Open"), ("resolved", "Resolved"), ("accepted", "Accepted"), ("closed", "Closed")],
                default="open",
                max_length=10,
                verbose_name="state",
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("crawl", "Crawl"),
                    ("load", "Load"),
                    ("export", "Export"),
                    ("query", "Query"),
                    ("delete", "Deletion"),
                    ("report", "Monthly report"),
                ],
                max_length=10,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="page",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("fetched", "Fetched"),
                    ("robots_blocked", "Blocked by robots.txt"),
                    ("address_blocked", "Address not allowed"),
                    ("challenged", "Challenged by a firewall"),
                    ("timeout", "Timed out"),
                    ("too_large", "Too large"),
                    ("error", "Error"),
                ],
                max_length=20,
                verbose_name="outcome",
            ),
        ),
        migrations.AlterField(
            model_name="result",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("fetched", "Fetched"),
                    ("robots_blocked", "Blocked by robots.txt"),
                    ("address_blocked", "Address not allowed"),
                    ("challenged", "Challenged by a firewall"),
                    ("timeout", "Timed out"),
                    ("too_large", "Too large"),
                    ("error", "Error"),
                ],
                max_length=20,
                verbose_name="outcome",
            ),
        ),
        migrations.AlterField(
            model_name="schedule",
            name="hours_until",
            field=models.IntegerField(
                blank=True,
                null=True,
                validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(24)],
                verbose_name="crawl until (hour)",
            ),
        ),
        migrations.AlterField(
            model_name="task",
            name="kind",
            field=models.CharField(
                choices=[
                    ("crawl", "Crawl"),
                    ("import", "Import"),
                    ("load", "Load"),
                    ("export", "Export"),
                    ("query", "Query"),
                    ("delete", "Deletion"),
                    ("report", "Monthly report"),
                    ("redirects", "Redirect map"),
                    ("compare", "Comparison"),
                    ("purge", "Removal of a product"),
                    ("files", "Check of a site’s files"),
                ],
                max_length=10,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="task",
            name="trigger",
            field=models.CharField(
                choices=[
                    ("cron", "Cron"),
                    ("manual", "Manual run"),
                    ("hook", "Deploy hook"),
                    ("job", "Job"),
                    ("spot", "Spot check"),
                ],
                default="manual",
                max_length=10,
                verbose_name="started by",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=[
                    "state",
                    "severity",
                    "product",
                    "code",
                    "key",
                    "from_first_crawl",
                    "opened_at",
                    "resolved_at",
                    "page",
                ],
                name="findings_by_cause",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                django.db.models.functions.comparison.Coalesce("revision", "id", output_field=models.BigIntegerField()),
                name="findings_by_last_change",
            ),
        ),
        migrations.AddConstraint(
            model_name="acceptedcode",
            constraint=models.UniqueConstraint(fields=("product", "code", "key"), name="cause_accepted_once"),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(
                condition=models.Q(("page__isnull", True), ("resolved_at__isnull", True)),
                fields=("product", "subject", "code", "key"),
                name="one_finding_per_other_problem",
            ),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="api_tokens", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="codeseverity",
            name="product",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="code_severities",
                to="knugi.product",
                verbose_name="product",
            ),
        ),
        migrations.AddField(
            model_name="dailytotal",
            name="product",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="daily_totals",
                to="knugi.product",
            ),
        ),
        migrations.AddField(
            model_name="historyentry",
            name="product",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="knugi.product"
            ),
        ),
        migrations.AddField(
            model_name="historyentry",
            name="user",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="linkblock",
            name="product",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.product"
            ),
        ),
        migrations.AddField(
            model_name="linktarget",
            name="product",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="link_targets",
                to="knugi.product",
            ),
        ),
        migrations.AddField(
            model_name="pagegroup",
            name="product",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="page_groups",
                to="knugi.product",
                verbose_name="product",
            ),
        ),
        migrations.AddField(
            model_name="page",
            name="group",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="pages",
                to="knugi.pagegroup",
                verbose_name="page group",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("retired", False)), fields=["group", "checked_at"], name="pages_by_group"
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("group", None), ("retired", False)),
                fields=["product", "checked_at", "id"],
                name="pages_in_no_group",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("marked_as_key", True), ("retired", False)),
                fields=["product", "checked_at"],
                name="key_pages",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("retired", False)),
                fields=["product", "host", "checked_at", "lastmod", "good_at", "leaving"],
                name="pages_by_host",
            ),
        ),
        migrations.AddField(
            model_name="pagelinks",
            name="page",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="links", to="knugi.page"
            ),
        ),
        migrations.AddField(
            model_name="pagelinks",
            name="product",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="page_links", to="knugi.product"
            ),
        ),
        migrations.AddField(
            model_name="queuedcheck",
            name="host",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="queued_checks", to="knugi.host"
            ),
        ),
        migrations.AddField(
            model_name="queuedcheck",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="queued_checks", to="knugi.run"
            ),
        ),
        migrations.AddField(
            model_name="queuedcheck",
            name="target",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="queued", to="knugi.linktarget"
            ),
        ),
        migrations.AddField(
            model_name="redirectmap",
            name="product",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="redirect_maps", to="knugi.product"
            ),
        ),
        migrations.AddField(
            model_name="redirectrow",
            name="map",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="rows", to="knugi.redirectmap"
            ),
        ),
        migrations.AddField(
            model_name="robotsversion",
            name="product",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="robots_versions", to="knugi.product"
            ),
        ),
        migrations.AddField(
            model_name="screenshot",
            name="page",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="screenshots", to="knugi.page"
            ),
        ),
        migrations.AddField(
            model_name="sharelink",
            name="product",
            field=models.ForeignKey(
                blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.product"
            ),
        ),
        migrations.AddField(
            model_name="sharelink",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="share_links", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="staging",
            name="product",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.product"
            ),
        ),
        migrations.AddField(
            model_name="toldcause",
            name="product",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="knugi.product",
            ),
        ),
        migrations.AddConstraint(
            model_name="codeseverity",
            constraint=models.UniqueConstraint(fields=("product", "code"), name="one_severity_per_code"),
        ),
        migrations.AddConstraint(
            model_name="dailytotal",
            constraint=models.UniqueConstraint(fields=("product", "day"), name="one_total_per_day"),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                models.Func("title", output_field=models.TextField(), template="SUBSTR(%(expressions)s, 1, 200)"),
                models.F("product"),
                name="pages_by_title",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("page", None), ("resolved_at", None)),
                fields=["subject_kind", "product", "subject"],
                name="findings_by_kind",
            ),
        ),
        migrations.AddIndex(
            model_name="historyentry",
            index=models.Index(fields=["subject_type", "subject_id"], name="history_by_subject"),
        ),
        migrations.AddConstraint(
            model_name="linkblock",
            constraint=models.UniqueConstraint(fields=("product", "digest"), name="link_block_stored_once"),
        ),
        migrations.AddConstraint(
            model_name="linktarget",
            constraint=models.UniqueConstraint(fields=("product", "url"), name="one_target_per_url"),
        ),
        migrations.AddConstraint(
            model_name="redirectmap",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_kept", True)), fields=("product",), name="one_kept_map"
            ),
        ),
        migrations.AddIndex(
            model_name="toldcause",
            index=models.Index(fields=["product", "code", "key"], name="told_by_cause"),
        ),
        migrations.RunPython(move_data, move_data_back),
        migrations.RemoveIndex(
            model_name="change",
            name="departures_to_alert",
        ),
        migrations.RemoveField(
            model_name="change",
            name="alerted",
        ),
        migrations.DeleteModel(
            name="AlertedCause",
        ),
        migrations.DeleteModel(
            name="Edit",
        ),
    ]
