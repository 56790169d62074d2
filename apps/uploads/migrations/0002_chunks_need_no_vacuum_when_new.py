from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("uploads", "0001_initial")]

    operations = [
        # It would read and write each new archive again, just while that is being analysed.
        migrations.RunSQL(
            "ALTER TABLE uploads_chunk SET (toast.autovacuum_vacuum_insert_threshold = -1)",
            "ALTER TABLE uploads_chunk RESET (toast.autovacuum_vacuum_insert_threshold)",
        ),
    ]
