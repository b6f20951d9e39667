from typing import Any

import django.utils.timezone
from django.db import migrations, models

from knugi.net.chat_addresses import service_at


def turn_digests_on(apps: Any, schema_editor: Any) -> None:
    """For mail and chat, which includes a chat's address that was added as a webhook. Their first week begins now."""
    for channel in list(apps.get_model("knugi", "Channel").objects.all()):
        channel.digest = channel.kind != "webhook" or service_at(channel.target) not in ("", "teams")
        channel.save(update_fields=["digest"])


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0014_site_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="digest",
            field=models.BooleanField(default=False, verbose_name="weekly digest"),
        ),
        migrations.AddField(
            model_name="channel",
            name="digested_until",
            field=models.DateTimeField(default=django.utils.timezone.now, editable=False),
        ),
        migrations.AddField(
            model_name="delivery",
            name="digest_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.RunPython(turn_digests_on, migrations.RunPython.noop),
    ]
