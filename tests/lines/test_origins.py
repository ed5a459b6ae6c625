"""Following a value back to the line that made it."""

import pytest

from graphdebug.debugger.lines import origins
from graphdebug.debugger.lines.origins import assignments_of
from tests.lines.graphs import runs

SOURCE = """
RATES = {"eu": 20, "us": 7}

def rate_for(region):
    rate = RATES[region]
    return rate

def reprice(order):
    item = order["items"][0]
    item["price"] = 99

def work(state):
    region = state.given
    order = {"items": [{"price": 1}], "note": ""}
    reprice(order)
    order["note"] = "late"
    price = order["items"][0]["price"]
    tax = rate_for(region)
    def total():
        return price + tax
    amount = total()
    return {"out": {"limit": 119, "amount": amount}}
"""


@pytest.fixture
async def found(lines_of):
    return await lines_of(SOURCE, {"given": "eu"})


def place(change):
    return change.note.line.text, change.value


async def test_a_value_leads_back_through_calls_closures_and_aliases(found):
    lines = found.lines
    made = origins.origin_of(lines, 119, "amount")
    assert place(made) == ("return price + tax", 119)
    price, tax = origins.sources_of(made)
    assert place(price) == ('price = order["items"][0]["price"]', 99)
    assert place(origins.only_source(price)) == ('item["price"] = 99', 99)

    chain = [tax]
    while source := origins.only_source(chain[-1]):
        chain.append(source)
    assert [place(each)[0] for each in chain] == [
        *("tax = rate_for(region)", "return rate", "rate = RATES[region]"),
        "def rate_for(region):",
    ]
    assert (chain[-1].name, chain[-1].note.kind) == ("RATES.eu", "seen")

    argument = assignments_of(runs(found, "def rate_for")[0])[0]
    assert place(origins.only_source(argument)) == ("region = state.given", "eu")


async def test_a_container_leads_back_through_its_earlier_changes(found):
    latest = origins.last_assignment(runs(found, "return {")[0].variable("order"))
    [earlier] = origins.sources_of(latest)
    assert [place(each)[0] for each in (latest, earlier)] == [
        'order["note"] = "late"',
        'item["price"] = 99',
    ]


async def test_search_gives_the_line_that_set_it_first(found):
    texts = [place(each)[0] for each in origins.find(found.lines, "20")]
    assert texts == ["rate = RATES[region]", "return rate", "tax = rate_for(region)"]


async def test_a_sum_comes_from_each_call_that_went_into_it(lines_of):
    source = """
def cost(price):
    return price * 3

def work(state):
    total = sum(cost(price) for price in (80, 171))
    return {"out": total}
"""
    made = origins.origin_of((await lines_of(source, {"given": ""})).lines, 753, "out")
    assert [each.value for each in origins.sources_of(made)] == [240, 513]
