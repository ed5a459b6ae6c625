"""A declared form agrees with pydantic, as far as the JSON Schema can tell."""

import datetime
import decimal
import ipaddress
import random
import re
import uuid
from fractions import Fraction
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import pydantic
import pytest
from pydantic import Field, TypeAdapter, create_model

from graphdebug.core.errors import UsageError
from graphdebug.debugger.forms import Form, hint, made_up_answer
from graphdebug.debugger.forms.accepting import accept
from graphdebug.debugger.forms.formats import FORMATS
from graphdebug.debugger.parsing.user_input import UserInput
from tests.support.graphs import chain

TEXT_TYPES = [
    *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta, ZoneInfo),
    *(uuid.UUID, pydantic.UUID1, pydantic.UUID4, pydantic.UUID5, pydantic.AnyUrl),
    *(ipaddress.IPv4Address, ipaddress.IPv4Interface, ipaddress.IPv4Network),
    *(ipaddress.IPv6Address, ipaddress.IPv6Interface, ipaddress.IPv6Network),
    *(pydantic.IPvAnyAddress, pydantic.IPvAnyInterface, pydantic.IPvAnyNetwork),
    *(re.Pattern[str], Fraction, pydantic.Base64Bytes),
]
TEXTS = [
    *(each.example for each in FORMATS.values()),
    *("tomorrow", "", "2024-02-29", "2023-02-29", "2024-01-01 10:00", "86400", "10:30", "3 days"),
    *("PT1.5S", "0" * 32, "urn:isbn:1", "(", "1/0", "1.5"),
]
TERMS = """
import datetime, uuid, pydantic
Terms = pydantic.create_model("Terms", {})
return {{"value": str(interrupt("Terms?", response_schema=Terms))}}
"""


def refusal(annotation, value):
    form = Form("declared", TypeAdapter(annotation).json_schema())
    try:
        assert accept(form, UserInput(value), "gate").warning == ""
    except UsageError as error:
        return error.message
    return None


def is_valid(annotation, value):
    try:
        TypeAdapter(annotation).validate_python(value)
    except (ValueError, ArithmeticError, OSError):
        return False
    return True


def model(**fields):
    return create_model("Model", **{name: (kind, ...) for name, kind in fields.items()})


def nested(chance, annotation, value):
    """Returns the type and the value inside up to two containers."""
    for _ in range(chance.randrange(3)):
        annotation, value = chance.choice(
            [
                (Annotated[list[annotation], Field(min_length=1)], [value]),
                (dict[str, annotation], {"key": value}),
                (tuple[int, annotation], [1, value]),
                (annotation | None, value),
                (annotation | list[list[None]], value),
                (model(inner=annotation), {"inner": value}),
            ]
        )
    return model(field=annotation), {"field": value}


@pytest.mark.parametrize("kind", TEXT_TYPES, ids=str)
def test_a_format_agrees_with_pydantic(kind):
    chance, verdicts = random.Random(str(kind)), set()
    valid = [text for text in TEXTS if is_valid(kind, text)]
    for text in chance.sample(TEXTS, 6) + chance.choices(valid, k=6) + ["("]:
        at = chance.randrange(len(text) + 1)
        for variant in (text, text[:at] + chance.choice("09:-/.Tz ") + text[at + 1 :]):
            annotation, value = nested(chance, kind, variant)
            message = refusal(annotation, value)
            assert (message is None) == is_valid(annotation, value), (value, message)
            assert message is None or (message.startswith("gate takes field") and "like" in message)
            verdicts.add(message is None)
    assert True in verdicts and (False in verdicts or kind is pydantic.Base64Bytes)


@pytest.mark.parametrize("step", [0.01, 0.1, 0.25, 1e-6, 5])
def test_multiple_of_agrees_with_pydantic(step):
    chance, verdicts = random.Random(step), set()
    for _ in range(30):
        number = round(chance.randrange(-9999, 9999) * step, 6) + chance.choice([0, step / 3])
        annotation, value = nested(chance, Annotated[float, Field(multiple_of=step)], number)
        verdicts.add(is_accepted := refusal(annotation, value) is None)
        assert is_accepted == is_valid(annotation, value), value
    assert verdicts == {True, False}


def test_placeholders_are_valid():
    chance = random.Random(0)
    numbers = [Annotated[float, Field(multiple_of=0.01, gt=19.98)], decimal.Decimal]
    for kind in [*TEXT_TYPES, *numbers, pydantic.PostgresDsn, pydantic.HttpUrl] * 3:
        annotation, _ = nested(chance, kind, None)
        value = made_up_answer(Form("declared", TypeAdapter(annotation).json_schema())).value
        assert is_valid(annotation, value) and refusal(annotation, value) is None, (kind, value)


@pytest.mark.parametrize("name", FORMATS)
def test_each_example_has_its_format(name):
    form, example = Form("declared", {"type": "string", "format": name}), FORMATS[name].example
    assert accept(form, UserInput(example), "gate").warning == ""


def test_a_refusal_names_the_field_inside_a_union_or_a_key():
    ship = model(kind=Literal["ship"], on=datetime.date)
    hold = create_model("Hold", kind=(Literal["hold"], ...), on=(datetime.time, ...))
    assert refusal(list[ship | hold], [{"kind": "hold", "on": "noon"}]) == (
        'gate takes [0].on as a time like "00:00:00", not "noon"'
    )
    assert refusal(model(at=datetime.date | datetime.time), {"at": "noon"}) == (
        'gate takes at as a date like "2000-01-01" or a time like "00:00:00", not "noon"'
    )
    assert refusal(model(hours=dict[datetime.date, int]), {"hours": {"today": 8}}) == (
        'gate takes hours as an object (each key a date like "2000-01-01"), not "today"'
    )


def test_an_email_address_needs_a_domain():
    form = Form("declared", {"type": "string", "format": "email"})
    with pytest.raises(UsageError, match="an email address like"):
        accept(form, UserInput("ada"), "gate")


def test_a_hint_shows_the_choices_of_a_list():
    schema = model(perks=list[Literal["car", "gym"]]).model_json_schema()
    assert 'a list (each item "car" or "gym")' in hint(Form("declared", schema))


def test_an_amount_in_cents_is_accepted(project):
    fields = "amount=(float, pydantic.Field(multiple_of=0.01))"
    project.write("flow.py", chain(ask=TERMS.format(fields)))
    report = project.report("run", "flow.py", "--answer", '{"amount": 19.99}', status=0)
    assert report["state"]["value"] == "amount=19.99"


def test_a_bad_date_is_refused_and_the_run_stays_paused(project):
    project.write("flow.py", chain(ask=TERMS.format("start=(datetime.date, ...)")))
    result = project.run("run", "flow.py", "--answer", '{"start": "tomorrow"}', status=2)
    assert 'ask takes start as a date like "2000-01-01", not "tomorrow"' in result.err
    report = project.report("show", "last")
    assert (report["status"], report["decisions"]) == ("paused", [])


@pytest.mark.long
def test_explore_makes_up_values_that_the_graph_accepts(project):
    fields = "ok=(bool, ...), id=(pydantic.UUID1, ...), at=(datetime.date | datetime.time, ...)"
    project.write("flow.py", chain(ask=TERMS.format(fields)))
    project.run("explore", "flow.py", "--input", "{}", status=0)
    assert [each["status"] for each in project.report("runs")[0]["branches"]] == ["done", "done"]
