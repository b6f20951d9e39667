import pytest
from django.db import DatabaseError, connection

from knugi.failures import describe


@pytest.mark.parametrize(
    ("sql", "advises_setup"),
    [("SELECT 1 FROM missing", True), ("SELECT missing FROM pages", True), ("FETCH 1 FROM lost_cursor", False)],
)
def test_setup_is_advised_only_for_a_missing_table_or_column(db, sql, advises_setup):
    with pytest.raises(DatabaseError) as failure, connection.cursor() as cursor:
        cursor.execute(sql)
    assert ("Run the setup command" in describe(failure.value)) == advises_setup
