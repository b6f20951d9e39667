from django.db import migrations


class Migration(migrations.Migration):
    # On its own, since PostgreSQL cannot alter tables in the transaction that has filled them.
    dependencies = [("knugi", "0008_move_history")]

    operations = [migrations.DeleteModel("Edit")]
