"""Which names and texts are credentials, that each comes back, and that nothing else is touched."""

import base64
import json
import random
import sys
from urllib.parse import quote, quote_plus

import pytest

from graphdebug.core.launch import Launch
from graphdebug.core.secrets import names_credential
from graphdebug.core.text import one_line
from graphdebug.core.values import to_bytes
from graphdebug.debugger.remote.credentials import Credentials
from tests.credentials.dummies import IN_TEXT, LOOK_ALIKES, in_base64, noise

ODD = 'DUMMY1/p w+9@"é'


def knowing(kept=(), **variables):
    credentials = Credentials(Launch("flow.py", "/", session=""), dict(kept))
    credentials.set_environment(variables)
    return credentials


@pytest.mark.parametrize(
    "name",
    [
        "PGPASSWORD",
        "DB_PASS",
        "MYSQL_PWD",
        "SMTP_PW",
        "STRIPE_KEY_LIVE",
        "BLOB_SAS",
        "GITHUB_PAT",
        "OPENAI_API_KEY_2",
        "SECRET_KEY_BASE",
        "SSHPASS",
        "REDISCLI_AUTH",
        "NGROK_AUTHTOKEN",
        "SIGNING_KEY_B64",
        "COSMOS_PRIMARY_KEY",
        "_TOKEN",
        "access_token",
        "clientSecret",
        "db_pass",
        "pwd",
    ],
)
def test_a_usual_name_is_a_credentials(name):
    assert names_credential(name)


@pytest.mark.parametrize(
    "name",
    [
        "PWD",
        "OLDPWD",
        "MONKEY",
        "BYPASS",
        "COMPASS",
        "FIRST_PASS",
        "boarding_pass",
        "pass",
        "auth",
        "KEY",
        "KEY_2",
        "SSH_AUTH_SOCK",
        "API_KEY_NAME",
        "TOKEN_URL",
        "PASSWORD_FILE",
        "MAX_TOKENS",
        "S3_KEY",
        "sort_key",
        "token_value_count",
    ],
)
def test_a_name_that_is_only_alike_is_not(name):
    assert not names_credential(name)


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("API_KEY_SEARCH", noise(24), "<secret API_KEY_SEARCH>"),
        ("DB_PASS", "swordfish", "swordfish"),
        ("DB_PASS", "12345678", "12345678"),
        ("SECRET_MANAGER_PROJECT", "shop-production-2024", "shop-production-2024"),
        ("KMS_KEY_ID", noise(24), noise(24)),
        ("PWD", "/Work Folder/shop 2", "/Work Folder/shop 2"),
        (
            "ALERT_HOOK",
            f"https://a.invalid/in/{noise(13)}",
            "https://a.invalid/<secret ALERT_HOOK__webhook>",
        ),
        ("WEBHOOK_URL", "https://a.invalid/hooks/orders", "https://a.invalid/hooks/orders"),
    ],
)
def test_a_variable_is_masked_in_any_text_only_if_it_cant_be_data(name, value, shown):
    assert knowing(**{name: value}).for_display(f"see {value}") == f"see {shown}"


def test_a_short_password_is_masked_where_it_stands_as_one():
    given = {"pwd": "postgres", "user": "postgres", "log": "{'password': 'postgres'}"}
    assert knowing(PGPASSWORD="postgres").for_display(given) == {
        "pwd": "<secret PGPASSWORD>",
        "user": "postgres",
        "log": "{'password': '<secret PGPASSWORD>'}",
    }


@pytest.mark.parametrize("case", IN_TEXT)
def test_a_credential_is_known_by_its_text_and_comes_back_in_a_new_process(case):
    template, secret = IN_TEXT[case]
    text, credentials = template.format(secret), knowing()
    assert credentials.may_be_in(to_bytes([text]))
    stored = credentials.to_stored(text)
    name = stored.partition("<secret ")[2].partition(">")[0]
    assert stored == template.format(f"<secret {name}>")
    later = knowing(credentials.kept)
    assert later.reveal(stored) == text
    assert later.to_stored(text) == stored == later.mask_stored(stored)
    quoted = later.to_stored(json.dumps([text]))
    kept = dict(later.kept)
    assert later.mask_stored(quoted) == quoted and later.kept == kept
    assert knowing().for_display(stored) == stored


@pytest.mark.parametrize("case", IN_TEXT)
def test_a_credential_inside_a_variable_comes_back_from_it_as_it_is_now(case):
    template, secret = IN_TEXT[case]
    old, new = template.format(secret), template.format(secret.replace("DUMMY", "OTHER"))
    credentials = knowing(SHOP=old)
    stored = credentials.to_stored(old)
    assert secret not in stored and credentials.kept == {}
    assert knowing(SHOP=new).reveal(stored) == new


ENCODED = {
    "quote": quote,
    "quote all": lambda text: quote(text, safe=""),
    "quote_plus": quote_plus,
    "quote some": lambda text: quote(text, safe="+@"),
    "quote twice": lambda text: quote(quote(text, safe=""), safe=""),
    "json": json.dumps,
    "basic": lambda text: "Basic " + in_base64(f"shop:{text}"),
    **{f"base64 {n}": lambda text, n=n: in_base64(f"{'u' * n}:{text};") for n in range(3)},
}


@pytest.mark.parametrize("how", ENCODED)
def test_a_known_credential_is_masked_once_it_is_encoded(how):
    text, credentials = f"sent {ENCODED[how](ODD)} to it", knowing(DB_PASS=ODD)
    assert credentials.may_be_in(to_bytes(text))
    stored = credentials.to_stored(text)
    for masked in (stored, credentials.for_display(text)):
        before, _, rest = masked.partition("<secret ")
        assert len(before + rest.partition(">")[2]) <= len("sent Basic  to it")
    assert knowing(credentials.kept, DB_PASS=ODD).reveal(stored) == text


def test_a_url_encoded_credential_follows_its_variable():
    stored = knowing(DB_PASS=ODD).to_stored(f"postgres://shop:{quote_plus(ODD)}@db")
    assert knowing(DB_PASS="new/one 2").reveal(stored) == "postgres://shop:new%2Fone+2@db"


def test_so_does_basic_auth():
    stored = knowing(DB_PASS=ODD).to_stored(ENCODED["basic"](ODD))
    assert stored == "Basic <secret DB_PASS__basic_shop>"
    assert knowing(DB_PASS="new one 2").reveal(stored) == ENCODED["basic"]("new one 2")


def test_a_token_that_a_request_has_sent_is_masked_out_of_its_shape_too():
    credentials = knowing()
    in_shape = credentials.for_display(f"Bearer {noise(30)}")
    credentials.add(noise(30), "api_key")
    assert "Bearer " + credentials.for_display(noise(30)) == in_shape


def test_a_credential_that_the_worker_has_cut_is_masked():
    line = one_line(f"it gave {noise(40)}", 40)
    assert knowing(SHOP_TOKEN=noise(40)).for_display(line) == "it gave <secret SHOP_TOKEN>…"


def ordinary(chance):
    blob = base64.urlsafe_b64encode(chance.randbytes(3_000)).decode()
    lines = chance.choices([*LOOK_ALIKES, blob, "postgres", "12345678"], k=chance.randrange(1, 5))
    return chance.choice([str, json.dumps, repr])("\n".join(lines))


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_text_is_never_altered(seed):
    chance, variables = random.Random(seed), {"PGPASSWORD": "postgres", "DB_PASS": "12345678"}
    credentials = knowing(**variables, SHOP_PASSWORD=ODD, PWD="/home/kim")
    for text in [*LOOK_ALIKES, *(ordinary(chance) for _ in range(100))]:
        assert credentials.for_display({"note": text}) == {"note": text}
        assert credentials.to_stored(text) == text


@pytest.mark.parametrize("seed", range(5))
def test_any_mixture_comes_back_exactly(seed):
    chance, credentials = random.Random(seed), knowing(DB_PASS=ODD)
    pieces = [template.format(secret) for template, secret in IN_TEXT.values()]
    pieces += [encode(ODD) for encode in ENCODED.values()]
    pieces += [*LOOK_ALIKES, "<secret DB_PASS__url>", "<secret", "…", "%", "\\", "\ud800"]

    def piece():
        whole = chance.choice(pieces)
        return chance.choice([whole, whole, whole[: chance.randrange(len(whole) + 1)]])

    texts = ["".join(piece() for _ in range(3)) for _ in range(100)]
    stored = [credentials.to_stored(text) for text in texts]
    assert knowing(credentials.kept, DB_PASS=ODD).reveal(stored) == texts


def calls_to_mask(count):
    """Counts Python's calls, which unlike time don't depend on the machine."""
    credentials, calls = knowing(), []
    tokens = [noise(24, number) for number in range(count)]
    sys.setprofile(lambda *_: calls.append(None))
    try:
        for token in tokens:
            credentials.add(token, "token")
        stored = credentials.to_stored([[token, f"/a?sig={token[::-1]}"] for token in tokens])
    finally:
        sys.setprofile(None)
    assert "DUMMY" not in json.dumps(stored) and "YMMUD" not in json.dumps(stored)
    return len(calls)


@pytest.mark.long
def test_the_work_grows_no_faster_than_the_number_of_credentials():
    assert calls_to_mask(1_000) < 3 * calls_to_mask(500)
