from typing import Any

from django.db import migrations


def rename(apps: Any, old: str, new: str) -> None:
    """A host whose TLS handshake fails is not down. Its finding, and what was told of it, carry on under a new code."""
    findings = apps.get_model("knugi", "Finding").objects.filter(code=old, values__cause="tls")
    for product, key in findings.filter(resolved_at=None).values_list("product", "key"):
        apps.get_model("knugi", "ToldCause").objects.filter(product=product, code=old, key=key).update(code=new)
    findings.update(code=new)


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0012_told_causes"),
    ]

    operations = [
        migrations.RunPython(
            lambda apps, _: rename(apps, "host_down", "host_tls"), lambda apps, _: rename(apps, "host_tls", "host_down")
        ),
    ]
