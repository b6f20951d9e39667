from hypothesis import given
from hypothesis import strategies as st

from knugi.timing.shares import hourly_allowance, share_out

products = st.dictionaries(st.integers(1, 40), st.tuples(st.integers(-2, 2), st.integers(0, 300)), max_size=12)
budgets = st.integers(0, 1500)


def share(budget, listed, **options):
    def demand(product, limit):
        return listed[product][1] if limit is None else min(limit, listed[product][1])

    shares = share_out(budget, {product: priority for product, (priority, _) in listed.items()}, demand, **options)
    assert all(shares.values())
    return dict.fromkeys(listed, 0) | shares


@given(budgets, products, st.booleans(), st.integers(0, 50))
def test_the_cap_is_spent_as_far_as_pages_are_due_and_never_exceeded(budget, listed, fair, turn):
    shares = share(budget, listed, fair=fair, turn=turn)
    assert sum(shares.values()) == min(budget, sum(due for _, due in listed.values()))
    assert all(0 <= shares[product] <= due for product, (_, due) in listed.items())


@given(budgets, products)
def test_by_id_a_product_gets_pages_only_when_all_before_it_are_served(budget, listed):
    shares = share(budget, listed)
    order = sorted(listed, key=lambda product: (-listed[product][0], product))
    for place, product in enumerate(order):
        if shares[product]:
            assert all(shares[earlier] == listed[earlier][1] for earlier in order[:place])


@given(budgets, products, st.integers(0, 50))
def test_fair_shares_keep_priority_and_differ_by_one_at_most(budget, listed, turn):
    shares = share(budget, listed, fair=True, turn=turn)
    for hungry, (priority, due) in listed.items():
        if shares[hungry] < due:
            assert all(shares[other] == 0 for other in listed if listed[other][0] < priority)
            assert all(shares[other] <= shares[hungry] + 1 for other in listed if listed[other][0] == priority)


@given(products, st.booleans())
def test_without_a_cap_every_product_gets_all_that_is_due(listed, fair):
    assert share(None, listed, fair=fair) == {product: due for product, (_, due) in listed.items()}


def test_a_cap_smaller_than_the_number_of_products_reaches_each_in_turn():
    listed = dict.fromkeys(range(1, 7), (0, 100))
    served = {p for turn in range(3) for p, count in share(2, listed, fair=True, turn=turn).items() if count}
    assert served == set(listed)


def test_an_hours_allowance_follows_the_interval():
    assert [hourly_allowance(wait) for wait in (0, 1, 30, 3600)] == [None, 3600, 120, 1]
