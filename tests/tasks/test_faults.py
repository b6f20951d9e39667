import pytest
from django.db import DatabaseError, connection

from knugi import api
from knugi.crawl.check_turn import CheckTurn
from knugi.crawl.page_history import PageHistory
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Notice, Product, Run
from knugi.tasks.faults import contained
from knugi.tasks.heartbeat import LeaseLost
from tests.support.sites import html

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


@pytest.mark.parametrize(
    ("owner", "name", "product_of"),
    [
        (Product, "identity", lambda product: product),
        (PageHistory, "past", lambda history, page: page.product),
        (CheckTurn, "record", lambda turn: turn.fetcher.run.product),
    ],
    ids=["starting a turn", "judging", "storing link checks"],
)
def test_a_fault_in_one_products_crawl_ends_its_run_alone(make_product, sites, monkeypatch, owner, name, product_of):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: {}["key"] if product_of(*given).name == "bad" else real(*given))
    for number, product in enumerate(("bad", "good"), 1):
        site = sites(number)
        site.routes["/"] = html(body='<a href="/other">Other</a>')
        make_product(product, [site.url("/")])
    api.run_pass()
    assert dict(Run.objects.values_list("product__name", "state")) == {"bad": "cancelled", "good": "succeeded"}
    assert str(Notice.objects.get()).startswith("bad: The crawl failed. Unexpected error: KeyError.")
