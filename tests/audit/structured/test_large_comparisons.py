import cProfile
import json
import pstats

import pytest

from knugi.audit.structured.changes import item_changes
from tests.audit.reviewed import OFFER, URL, facts_of, html


def product(number, rise):
    offer = OFFER | {"price": 1000 + number + rise}
    return {"@type": "Product", "@id": f"#{number}", "sku": f"S{number}", "offers": offer}


def variants(count, rise):
    return {"@type": "ProductGroup", "name": "Desks", "hasVariant": [product(n, rise) for n in range(count)]}


def related(count, rise):
    others = {"isRelatedTo": [{"@id": f"#{number}"} for number in range(count)]}
    return {"@graph": [product(number, rise) | others for number in range(count)]}


def compared(markup, count):
    """The changes when every price rises, and the function calls that finding them took for each byte of markup."""
    before, after = (facts_of(html(markup(count, rise))) for rise in (0, 1))
    assert not after["cut"]
    with cProfile.Profile() as profile:
        changes = item_changes(before, after, URL)
    return changes, pstats.Stats(profile).total_calls / len(json.dumps(after["items"]))


@pytest.mark.parametrize(("markup", "counts"), [(variants, (100, 800)), (related, (40, 80))])
def test_the_work_of_a_comparison_grows_with_the_markup_and_no_faster(markup, counts):
    _, usual = compared(markup, 10)
    for count in counts:
        changes, work = compared(markup, count)
        assert work < 1.2 * usual
        assert {change.field.rpartition(".")[2] for change in changes} == {"price"}


def test_one_price_among_many_reordered_variants_is_one_change():
    before, after = variants(300, 0), variants(300, 0)
    after["hasVariant"][7]["offers"]["price"] = 1
    after["hasVariant"].reverse()
    changes = item_changes(facts_of(html(before)), facts_of(html(after)), URL)
    assert changes == [("ProductGroup.hasVariant.offers.price", "1007", "1")]
