import pytest
from django.db import DatabaseError, connection

from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Notice, Product
from knugi.tasks.faults import contained
from knugi.tasks.heartbeat import LeaseLost

STEP = Message("Counting")


def test_a_fault_is_rolled_back_logged_and_told_once(make_product, caplog):
    product = make_product()
    for _ in range(2):
        with contained(product, STEP), exclusive():
            Product.objects.update(name="half done")
            raise KeyError("a secret")
    assert Product.objects.get().name == "shop"
    assert str(Notice.objects.get(product=product)).startswith("shop: Counting failed. Unexpected error: KeyError.")
    assert "a secret" in caplog.text


def test_a_statement_that_the_database_refuses_is_the_products_fault(make_product):
    with contained(make_product(), STEP), connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(["1"] * 3000))
    assert "OperationalError" in str(Notice.objects.get())


def test_what_would_stop_any_product_is_raised(make_product):
    product = make_product()
    with pytest.raises(LeaseLost), contained(product, STEP):
        raise LeaseLost
    with pytest.raises(DatabaseError), contained(product, STEP), connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM a_table_of_a_later_version")
    assert not Notice.objects.exists()
