"""What happens to each call, as a table. It needs no process."""

import itertools
from dataclasses import replace
from typing import get_args

import pytest

from graphdebug.core.calls import Attempt
from graphdebug.debugger.replay.policy import Action, Case, Policy

LIVE = Policy("live")
ASKING = Policy("rerun", can_ask=True)
YES = Policy("rerun", yes=True)
DRY = Policy("rerun")
TEST = Policy("rerun", recordings="only")
CHECK = Policy("rerun", dry_run=True, offline=True)

CALLS = {
    "model": Case("model"),
    "GET": Case("read", is_http=True),
    "POST": Case("write", is_http=True),
    "tool that computes": Case("code", "price"),
    "tool that writes": Case("write", "pay"),
}
# For each of CALLS: what it gets with a recording, and after the slash without one.
TABLE = {
    "live": (LIVE, "send/send send/send send/send send/send send/send"),
    "live, with a person": (
        replace(LIVE, can_ask=True),
        "send/send send/send send/send send/send send/send",
    ),
    "live, --dry-run": (
        replace(LIVE, dry_run=True),
        "serve/send serve/send serve/hold send/send serve/hold",
    ),
    "live, --offline": (
        replace(LIVE, offline=True),
        "serve/refuse serve/send serve/send send/send send/send",
    ),
    "re-run, with a person": (ASKING, "serve/send send/send ask/ask send/send ask/ask"),
    "re-run, --yes": (YES, "serve/send send/send send/send send/send send/send"),
    "re-run, with nobody": (DRY, "serve/send serve/send serve/hold send/send serve/hold"),
    "re-run, --live": (
        replace(DRY, recordings="fresh"),
        "send/send serve/send serve/hold send/send serve/hold",
    ),
    "re-run, --allow pay": (
        replace(DRY, allowed=("pay",)),
        "serve/send serve/send serve/hold send/send send/send",
    ),
    "--dry-run --yes": (
        replace(YES, dry_run=True),
        "serve/send serve/send serve/hold send/send serve/hold",
    ),
    "began dry, with a person": (
        Policy("dry", can_ask=True),
        "serve/send serve/send serve/hold send/send serve/hold",
    ),
    "began dry, and switched off": (
        Policy("dry", can_ask=True, dry_run=False),
        "serve/send send/send ask/ask send/send ask/ask",
    ),
    "began dry, --yes": (
        Policy("dry", yes=True),
        "serve/send send/send send/send send/send send/send",
    ),
    "check": (CHECK, "serve/refuse serve/send serve/hold send/send serve/hold"),
    "test": (TEST, "serve/refuse serve/refuse serve/hold send/send serve/hold"),
    "test, recording again": (
        replace(TEST, recordings="renew"),
        "serve/send send/send serve/hold send/send serve/hold",
    ),
    "test, dry_run=False": (
        replace(TEST, dry_run=False, yes=True),
        "serve/refuse serve/send serve/send send/send send/send",
    ),
}
EVERY_POLICY = [
    Policy(*fields)
    for fields in itertools.product(
        ("live", "rerun", "dry"),
        (False, True),
        (False, True),
        (None, False, True),
        ((), ("pay",)),
        (False, True),
        ("usual", "fresh", "only", "renew"),
    )
]


def row(policy, attempt="first"):
    def decide(call, is_recorded):
        return policy.decide(replace(call, is_recorded=is_recorded, attempt=attempt)).value

    return " ".join(f"{decide(call, True)}/{decide(call, False)}" for call in CALLS.values())


@pytest.mark.parametrize("name", TABLE)
def test_a_first_try(name):
    policy, expected = TABLE[name]
    assert row(policy) == expected


@pytest.mark.parametrize(
    ("policy", "attempt", "expected"),
    [
        (LIVE, "repeat", "serve/send send/send hold/hold send/send hold/hold"),
        (LIVE, "unsettled", "send/send send/send hold/hold send/send hold/hold"),
        (replace(LIVE, can_ask=True), "unsettled", "send/send send/send ask/ask send/send ask/ask"),
        (replace(LIVE, yes=True), "unsettled", "send/send send/send send/send send/send send/send"),
        (DRY, "repeat", "serve/send serve/send serve/hold send/send serve/hold"),
        (DRY, "unsettled", "send/send serve/send hold/hold send/send hold/hold"),
    ],
)
def test_a_later_try(policy, attempt, expected):
    assert row(policy, attempt) == expected


def test_a_write_is_pretended_only_in_a_dry_run_and_only_with_a_likely_reply():
    pretending, write = replace(DRY, pretend=True), Case("write", can_pretend=True)
    assert pretending.decide(write) is Action.PRETEND
    assert pretending.decide(replace(write, is_recorded=True)) is Action.SERVE
    assert pretending.decide(replace(write, can_pretend=False)) is Action.HOLD
    assert DRY.decide(write) is Action.HOLD
    assert DRY.decide(replace(write, is_minor=True)) is Action.PRETEND
    assert replace(LIVE, pretend=True).decide(write) is Action.SEND


def test_no_option_sends_a_write_after_one_that_was_served():
    for policy in EVERY_POLICY:
        assert policy.decide(Case("write", "pay", can_send=False)) is not Action.SEND


def test_what_a_retry_has_finished_and_a_stub_are_served_whatever_the_options():
    for policy, call in itertools.product(EVERY_POLICY, CALLS.values()):
        assert policy.decide(replace(call, is_recorded=True, attempt="finished")) is Action.SERVE
        assert policy.decide(replace(call, is_stubbed=True)) is Action.SERVE


def test_a_write_is_sent_unasked_only_on_a_live_branch_the_first_time():
    tries = itertools.product(get_args(Attempt), (False, True), (False, True))
    for policy, (attempt, is_recorded, is_http) in itertools.product(EVERY_POLICY, list(tries)):
        write = Case("write", "pay", is_http, is_recorded, attempt=attempt)
        if policy.decide(write) is Action.SEND and not (policy.yes or policy.allowed):
            assert (policy.branch, attempt, bool(policy.dry_run)) == ("live", "first", False)


def test_only_a_live_branch_and_yes_upload_traces():
    uploading = [name for name, (policy, _) in TABLE.items() if policy.guard().uploads_traces]
    assert uploading == [
        *("live", "live, with a person", "re-run, --yes"),
        *("began dry, --yes", "test, dry_run=False"),
    ]
