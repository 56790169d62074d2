from typing import Any

from django.conf import settings
from django.db import migrations, models


def read_the_trail(apps: Any, schema_editor: Any) -> None:
    issues = apps.get_model("accounts", "AuditEntry").objects.filter(action__in=["user.created", "user.password_reset"])
    keyholders: dict[int, set[int]] = {}
    for issuer, account in issues.order_by("pk").values_list("user", "subject_id"):
        keyholders[account] = {issuer, *keyholders.get(issuer, ())} - {account} if issuer else set()
    for user in apps.get_model("accounts", "User").objects.filter(pk__in=keyholders):
        user.keyholders.set(keyholders[user.pk])


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_expiry_receipts_identities")]

    operations = [
        migrations.AddField(
            model_name="user",
            name="keyholders",
            field=models.ManyToManyField(blank=True, related_name="+", to=settings.AUTH_USER_MODEL),
        ),
        migrations.RunPython(read_the_trail, migrations.RunPython.noop),
    ]
