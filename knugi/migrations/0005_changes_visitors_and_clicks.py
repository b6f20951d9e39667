import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import knugi.models.pages
from knugi.migrations import _0005_data


class Migration(migrations.Migration):
    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
        ("knugi", "0004_incidents_links_and_reports"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="page",
            name="pages_in_no_group",
        ),
        migrations.RemoveIndex(
            model_name="page",
            name="key_pages",
        ),
        migrations.RemoveIndex(
            model_name="page",
            name="pages_by_host",
        ),
        migrations.RemoveField(
            model_name="source",
            name="robots_named_sitemaps",
        ),
        migrations.RemoveField(
            model_name="toldcause",
            name="openings",
        ),
        migrations.AddField(
            model_name="acceptedcode",
            name="false_alarm",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="channel",
            name="client",
            field=models.CharField(blank=True, db_default="", default="", max_length=100, verbose_name="client"),
        ),
        migrations.AddField(
            model_name="channel",
            name="digest",
            field=models.BooleanField(default=False, verbose_name="weekly digest"),
        ),
        migrations.AddField(
            model_name="channel",
            name="digested_ids",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.AddField(
            model_name="channel",
            name="digested_until",
            field=models.DateTimeField(default=django.utils.timezone.now, editable=False),
        ),
        migrations.AddField(
            model_name="dailytotal",
            name="unchecked",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="delivery",
            name="digest_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="finding",
            name="false_alarm",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="finding",
            name="unseen",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="host",
            name="failing",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="host",
            name="short_outages",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="awaits_pages",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="basis",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="crawled_since",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="dropped",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="front_leads_on",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="hubs",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="last_links",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="last_result",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="origins",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="pages",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="reviewed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="search",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="linktarget",
            name="destination",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="absent_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="clicks",
            field=models.BigIntegerField(null=True, verbose_name="clicks"),
        ),
        migrations.AddField(
            model_name="page",
            name="discovered",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="impressions",
            field=models.BigIntegerField(null=True, verbose_name="impressions"),
        ),
        migrations.AddField(
            model_name="page",
            name="key_by_clicks",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="likeness",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="listed_in",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="page",
            name="much_visited",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="on_trial",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="pattern",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="unlisted_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="pagelinks",
            name="odd_files",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="pageposition",
            name="linked_from",
            field=models.BigIntegerField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="pageposition",
            name="sought_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="product",
            name="client",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                max_length=100,
                validators=[
                    django.core.validators.RegexValidator(
                        "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                    )
                ],
                verbose_name="client",
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="confirmed_client",
            field=models.CharField(blank=True, db_default="", default="", editable=False, max_length=100),
        ),
        migrations.AddField(
            model_name="product",
            name="discover",
            field=models.BooleanField(db_default=False, default=False, verbose_name="discover linked pages"),
        ),
        migrations.AddField(
            model_name="runchecks",
            name="reviewed_after",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="runchecks",
            name="searches_left",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="schedule",
            name="ask_as_googlebot",
            field=models.BooleanField(db_default=False, default=False, verbose_name="ask as Googlebot"),
        ),
        migrations.AddField(
            model_name="schedule",
            name="browser_check",
            field=models.BooleanField(db_default=True, default=True, verbose_name="browser check"),
        ),
        migrations.AddField(
            model_name="schedule",
            name="days_are_proposed",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="schedule",
            name="in_first_crawl",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="screenshot",
            name="with_images",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name="source",
            name="sitemaps_read",
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="toldcause",
            name="endings",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="toldcause",
            name="growing",
            field=models.BooleanField(default=False),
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
                    ("browser", "Browser check"),
                    ("review", "Review of a site"),
                    ("google", "Reading Search Console"),
                ],
                max_length=10,
                verbose_name="kind",
            ),
        ),
        migrations.AddIndex(
            model_name="linktarget",
            index=models.Index(fields=["product", "checked_at"], name="targets_by_check"),
        ),
        migrations.AddIndex(
            model_name="linktarget",
            index=models.Index(
                condition=models.Q(("destination__isnull", False)),
                fields=["product", "destination"],
                name="targets_by_destination",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("group", None), ("retired", False)),
                fields=["product", "group", "checked_at", "id"],
                name="pages_in_no_group",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(
                    models.Q(("marked_as_key", True), ("key_by_clicks", True), _connector="OR"), ("retired", False)
                ),
                fields=["product", "checked_at"],
                name="key_pages",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("retired", False)),
                fields=["product", "host", "checked_at", "lastmod", "good_at"],
                name="pages_by_host",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(models.Q(("status", 404), ("status", 410), _connector="OR"), ("outcome", "fetched")),
                fields=["product"],
                name="gone_pages",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("unlisted_at__isnull", False)), fields=["product"], name="missing_pages"
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("verdict", "redirect")), fields=["product", "verdict"], name="redirecting_pages"
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("status", None)), fields=["product", "verdict"], name="pages_without_status"
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("discovered", False), ("retired", False)),
                fields=["product", "host", "id"],
                name="listed_pages",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("discovered", True), ("retired", False)),
                fields=["product", "checked_at"],
                name="discovered_pages",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("likeness__isnull", False), ("retired", False)),
                fields=["likeness", "product"],
                name="pages_by_likeness",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("retired", False)),
                fields=["pattern", "product", "on_trial"],
                name="pages_by_pattern",
            ),
        ),
        migrations.AddIndex(
            model_name="pageposition",
            index=models.Index(
                condition=models.Q(("sought_since__isnull", False)), fields=["sought_since"], name="sought_pages"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("page", None)), fields=["product", "page", "code"], name="findings_without_page"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("last_good_at__isnull", False), ("resolved_at", None)),
                fields=["product", "state", "opened_at"],
                name="lasting_regressions",
            ),
        ),
        migrations.RunPython(
            code=_0005_data.forward,
            reverse_code=_0005_data.backward,
        ),
        migrations.RemoveField(
            model_name="page",
            name="held",
        ),
        migrations.RemoveField(
            model_name="page",
            name="leaving",
        ),
        migrations.RemoveField(
            model_name="source",
            name="pages",
        ),
        migrations.CreateModel(
            name="Agency",
            fields=[
                ("id", models.IntegerField(default=1, editable=False, primary_key=True, serialize=False)),
                ("name", models.CharField(blank=True, max_length=100)),
                ("logo", models.BinaryField(default=b"")),
                ("logo_type", models.CharField(blank=True, max_length=20)),
            ],
            options={
                "db_table": "agency",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="BrowserCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("visited_at", models.DateTimeField(null=True)),
                ("sound", models.JSONField(encoder=knugi.models.pages.CompactJSON, null=True)),
                ("sound_at", models.DateTimeField(null=True)),
                ("sound_screenshot", models.BinaryField(default=b"")),
                ("broken", models.JSONField(encoder=knugi.models.pages.CompactJSON, null=True)),
                ("broken_at", models.DateTimeField(null=True)),
                ("broken_screenshot", models.BinaryField(default=b"")),
                ("fingerprint", models.BigIntegerField(null=True)),
                ("files", models.JSONField(default=dict)),
                ("changes", models.JSONField(default=list)),
                ("errors", models.JSONField(default=list)),
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="browser_check", to="knugi.page"
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="browser_checks", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "browser_checks",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CauseHtml",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=50)),
                ("key", models.CharField(blank=True, max_length=300)),
                ("after_at", models.DateTimeField()),
                ("after", models.BinaryField()),
                ("before_url", models.CharField(blank=True, max_length=2048)),
                ("before_at", models.DateTimeField(null=True)),
                ("before", models.BinaryField()),
                (
                    "page",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.page"),
                ),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "cause_html",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("product", "code", "key"), name="one_html_per_cause")],
            },
        ),
        migrations.CreateModel(
            name="CauseWork",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=50)),
                ("key", models.CharField(blank=True, max_length=300)),
                ("ended_at", models.DateTimeField(null=True)),
                ("ticket", models.CharField(blank=True, max_length=2048)),
                ("checked_at", models.DateTimeField(null=True)),
                ("check_tasks", models.JSONField(default=list)),
                (
                    "assignee",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cause_work", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "cause_work",
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)),
                        fields=("product", "code", "key"),
                        name="one_current_work_per_cause",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="CauseNote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.CharField(blank=True, max_length=150)),
                ("written_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField()),
                (
                    "work",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notes", to="knugi.causework"
                    ),
                ),
            ],
            options={
                "db_table": "cause_notes",
                "ordering": ["id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Discovery",
            fields=[
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="discovery",
                        serialize=False,
                        to="knugi.product",
                    ),
                ),
                ("start", models.CharField(blank=True, max_length=2048)),
                ("folder", models.CharField(blank=True, max_length=2048)),
                ("last_links", models.BigIntegerField(default=0)),
                ("waiting", models.JSONField(default=list)),
                ("surveyed_at", models.DateTimeField(null=True)),
                ("last_result", models.BigIntegerField(default=0)),
                ("basis", models.JSONField(default=list)),
                ("unlinked", models.JSONField(default=list)),
                ("unread", models.JSONField(default=list)),
            ],
            options={
                "db_table": "discoveries",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="GoogleConnection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("email", models.CharField(max_length=254)),
                ("private_key", models.TextField()),
                ("token_uri", models.CharField(max_length=2048)),
                ("sites", models.JSONField()),
                ("property_name", models.CharField(blank=True, max_length=2048)),
                ("language", models.CharField(default="en", max_length=10)),
                ("tried_at", models.DateTimeField(null=True)),
                ("trouble", models.CharField(blank=True, max_length=50)),
                ("read_at", models.DateTimeField(null=True)),
                ("figures_on", models.DateField(null=True)),
                ("totals_until", models.DateField(null=True)),
                ("quota_day", models.DateField(null=True)),
                ("quota_used", models.IntegerField(default=0)),
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="google_connection",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "google_connections",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HeldProblems",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="held_problems",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("problems", models.JSONField()),
                ("seen_at", models.DateTimeField()),
                ("last_good_at", models.DateTimeField(null=True)),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="held_problems", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "held_problems",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HtmlSample",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("fetched_at", models.DateTimeField()),
                ("compressed", models.BinaryField()),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "html_samples",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=50)),
                ("key", models.CharField(blank=True, max_length=300)),
                ("from_first_crawl", models.BooleanField()),
                ("subject_kind", models.CharField(max_length=10)),
                ("last_good_at", models.DateTimeField(null=True)),
                ("broken_by", models.DateTimeField()),
                ("found_at", models.DateTimeField()),
                ("last_found_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                ("size", models.IntegerField(default=0)),
                ("deleted", models.IntegerField(default=0)),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="incidents",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "incidents",
                "default_permissions": (),
                "indexes": [models.Index(fields=["product", "code", "key"], name="incidents_by_cause")],
            },
        ),
        migrations.CreateModel(
            name="IncidentCursor",
            fields=[
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="incident_cursor",
                        serialize=False,
                        to="knugi.product",
                    ),
                ),
                ("last_change", models.BigIntegerField()),
                ("month", models.DateField()),
            ],
            options={
                "db_table": "incident_cursors",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="IncidentState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("month", models.DateField()),
                ("is_error", models.BooleanField()),
                ("open", models.IntegerField()),
                ("fixed", models.IntegerField()),
                ("accepted", models.IntegerField()),
                ("closed", models.IntegerField()),
                ("open_warnings", models.IntegerField()),
                ("subjects", models.IntegerField()),
                ("sample_of", models.IntegerField(null=True)),
                ("example", models.CharField(blank=True, max_length=2048)),
                ("pointing_pages", models.IntegerField()),
                ("open_since", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("last_event_at", models.DateTimeField()),
                (
                    "incident",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="states",
                        to="knugi.incident",
                    ),
                ),
            ],
            options={
                "db_table": "incident_states",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("incident", "month"), name="one_state_per_month")],
            },
        ),
        migrations.CreateModel(
            name="Inspection",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="inspection",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("inspected_at", models.DateTimeField()),
                ("crawled_at", models.DateTimeField(null=True)),
                ("sound_at", models.DateTimeField(null=True)),
                ("verdict", models.CharField(blank=True, max_length=50)),
                ("fetch_state", models.CharField(blank=True, max_length=50)),
                ("robots_state", models.CharField(blank=True, max_length=50)),
                ("indexing_state", models.CharField(blank=True, max_length=50)),
                ("coverage", models.TextField(blank=True)),
                ("chosen_canonical", models.TextField(blank=True)),
                ("declared_canonical", models.TextField(blank=True)),
            ],
            options={
                "db_table": "google_inspections",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="IntruderSign",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=20)),
                ("evidence", models.JSONField()),
                ("places", models.JSONField(default=dict)),
                ("sites", models.JSONField(default=list)),
                ("marks", models.JSONField(default=list)),
                ("was_accepted", models.BooleanField(default=False)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="intruder_signs", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "intruder_signs",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LastText",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("checksum", models.BigIntegerField()),
                ("is_rendered", models.BooleanField()),
                ("compressed", models.BinaryField()),
                ("streaks", models.JSONField(default=dict)),
            ],
            options={
                "db_table": "last_texts",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LeftOut",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.CharField(max_length=2048)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("calendar", "A calendar: only a few of its pages are watched"),
                            ("facet", "Filters or sorting of a page: only a few are watched"),
                            ("search", "Search results: only a few are watched"),
                            ("endless", "Addresses that seem to go on without end"),
                            ("action", "An action or an old version, and no page"),
                            ("unpromising", "Not read, since none of the first like it was a page to watch"),
                            ("too_many", "More than the size of the site allows"),
                            ("patterns", "Left out by the product’s patterns"),
                            ("robots", "Blocked by robots.txt"),
                            ("not_html", "Not an HTML page"),
                            ("failed", "Did not answer as a page"),
                            ("noindex", "Was noindex when it was found"),
                            ("redirect", "Redirects to another address"),
                            ("canonical", "Names another address as its canonical"),
                            ("copy", "A copy of a page that is watched"),
                        ],
                        max_length=20,
                    ),
                ),
                ("links", models.JSONField(default=list)),
                ("led_on", models.BooleanField(default=False)),
                ("pattern", models.BigIntegerField(null=True)),
                ("read_at", models.DateTimeField()),
                ("until", models.DateTimeField()),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="left_out",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "left_out",
                "default_permissions": (),
                "indexes": [models.Index(fields=["pattern", "product", "led_on"], name="left_out_by_pattern")],
                "constraints": [models.UniqueConstraint(fields=("product", "url"), name="left_out_once")],
            },
        ),
        migrations.CreateModel(
            name="LinkIndex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("bucket", models.SmallIntegerField()),
                ("after", models.BigIntegerField()),
                ("up_to", models.BigIntegerField()),
                ("hashes", models.BinaryField()),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "link_index",
                "default_permissions": (),
                "indexes": [models.Index(fields=["product", "bucket", "up_to"], name="link_index_by_bucket")],
            },
        ),
        migrations.CreateModel(
            name="ListChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("page", models.BigIntegerField()),
                ("url", models.CharField(max_length=2048)),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="list_changes", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "list_changes",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PageFingerprint",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="fingerprint",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("value", models.BigIntegerField()),
                ("change", models.BigIntegerField(null=True)),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "page_fingerprints",
                "default_permissions": (),
                "indexes": [
                    models.Index(condition=models.Q(("change__isnull", False)), fields=["product"], name="changed_code")
                ],
            },
        ),
        migrations.CreateModel(
            name="ReportComment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("month", models.DateField()),
                ("text", models.TextField()),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="report_comments",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "report_comments",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("product", "month"), name="one_comment_per_month")],
            },
        ),
        migrations.CreateModel(
            name="ReportedChanges",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("month", models.DateField()),
                ("listed", models.JSONField()),
                ("count", models.IntegerField()),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "reported_changes",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("product", "month"), name="changes_reported_once")],
            },
        ),
        migrations.CreateModel(
            name="SearchDay",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("clicks", models.BigIntegerField()),
                ("impressions", models.BigIntegerField(null=True)),
                ("is_final", models.BooleanField(default=True)),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="search_days",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "search_days",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("product", "day"), name="one_search_total_per_day")],
            },
        ),
        migrations.CreateModel(
            name="SearchFigures",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.DateField(null=True)),
                ("end", models.DateField(null=True)),
                ("days", models.IntegerField(null=True)),
                ("clicks", models.BigIntegerField(default=0)),
                ("pages", models.IntegerField(default=0)),
                ("from_download", models.BooleanField(default=False)),
                ("read_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_page_id", models.BigIntegerField(default=0)),
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="search_figures", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "search_figures",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SearchPage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.CharField(max_length=2048)),
                ("clicks", models.BigIntegerField()),
                ("impressions", models.BigIntegerField(null=True)),
                ("is_matched", models.BooleanField(default=False)),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="search_pages", to="knugi.product"
                    ),
                ),
            ],
            options={
                "db_table": "search_pages",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SiteChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_good_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
                ("run_started_at", models.DateTimeField()),
                ("found_at", models.DateTimeField()),
                ("grown_at", models.DateTimeField()),
                ("site_size", models.IntegerField(default=0)),
                (
                    "product",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="site_changes",
                        to="knugi.product",
                    ),
                ),
            ],
            options={
                "db_table": "site_changes",
                "default_permissions": (),
                "indexes": [models.Index(fields=["product", "seen_at"], name="site_changes_by_time")],
            },
        ),
        migrations.CreateModel(
            name="SiteChangeCursor",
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
                ("last_change", models.BigIntegerField()),
                ("last_page", models.BigIntegerField()),
            ],
            options={
                "db_table": "site_change_cursors",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SiteChangeItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("field", models.TextField()),
                ("verb", models.CharField(max_length=10)),
                ("value", models.TextField(blank=True)),
                ("before", models.TextField(blank=True)),
                ("after", models.TextField(blank=True)),
                ("hits", models.JSONField(default=list)),
                ("reach", models.JSONField(default=list)),
                ("is_partial", models.BooleanField(default=False)),
                (
                    "site_change",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="items", to="knugi.sitechange"
                    ),
                ),
            ],
            options={
                "db_table": "site_change_items",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SiteChangePage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seen_at", models.DateTimeField()),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pages",
                        to="knugi.sitechangeitem",
                    ),
                ),
                (
                    "page",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="site_changes", to="knugi.page"
                    ),
                ),
            ],
            options={
                "db_table": "site_change_pages",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("item", "page"), name="page_once_per_item")],
            },
        ),
        migrations.CreateModel(
            name="TamperingState",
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
                ("last_links", models.BigIntegerField(default=0)),
                ("last_title", models.BigIntegerField(default=0)),
                ("linked_sites", models.JSONField(default=list)),
                ("redirect_sites", models.JSONField(default=list)),
                ("to_read", models.JSONField(default=dict)),
                ("to_open", models.JSONField(default=dict)),
                ("scripts", models.JSONField(default=list)),
                ("with_new_scripts", models.JSONField(default=list)),
                ("opened_at", models.JSONField(default=list)),
                ("googlebot", models.JSONField(default=dict)),
                ("googlebot_kept_out_at", models.DateTimeField(null=True)),
                ("sitemaps", models.JSONField(null=True)),
            ],
            options={
                "db_table": "tampering_states",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TextVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seen_at", models.DateTimeField()),
                ("compressed", models.BinaryField()),
                (
                    "page",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="text_versions",
                        to="knugi.page",
                    ),
                ),
            ],
            options={
                "db_table": "text_versions",
                "default_permissions": (),
                "indexes": [models.Index(fields=["page", "seen_at"], name="text_versions_by_page")],
            },
        ),
        migrations.AddField(
            model_name="finding",
            name="incident",
            field=models.ForeignKey(
                db_index=False,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="findings",
                to="knugi.incident",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("incident__isnull", False)), fields=["incident"], name="findings_by_incident"
            ),
        ),
    ]
