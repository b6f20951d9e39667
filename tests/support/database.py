"""Putting the test database back as it was migrated, after a test that commits.

Django's own way truncates every table and then makes the permissions, groups, views and triggers again, which takes
longer than most tests do.
"""

from django.db import connection, transaction

from knugi.db.bulk import batched


class Snapshot:
    def __init__(self):
        self._tables = {}
        with connection.cursor() as cursor:
            for table in connection.introspection.django_table_names(only_existing=True, include_views=False):
                cursor.execute(f'SELECT * FROM "{table}"')
                self._tables[table] = cursor.fetchall()

    def restore(self):
        """Foreign keys are checked at the commit, so the order of the tables does not matter."""
        with transaction.atomic(), connection.cursor() as cursor:
            for table, rows in self._tables.items():
                cursor.execute(f'DELETE FROM "{table}"')
                for batch in batched(rows, 100):
                    places = ", ".join([f"({', '.join(['%s'] * len(batch[0]))})"] * len(batch))
                    cursor.execute(f'INSERT INTO "{table}" VALUES {places}', [cell for row in batch for cell in row])
