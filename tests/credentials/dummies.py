"""Made-up credentials. Each is put together here, so that no file holds the shape of a real one."""

import base64
import random
import string


def noise(length: int, seed: object = 0) -> str:
    letters = random.Random(f"{length} {seed}").choices(
        string.ascii_letters + string.digits, k=length
    )
    return ("DUMMY7x" + "".join(letters))[:length]


def in_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def joined(*parts: str) -> str:
    return "".join(parts)


PASSWORD = "DUMMY2pw9x7"
# Each is text with a `{}`, and the credential that goes there.
IN_TEXT = {
    "url": ("postgresql+psycopg://shop:{}@db:5432/shop", PASSWORD),
    "url, short": ("redis://:{}@cache", "DUMMY"),
    "url, encoded": ("mongodb+srv://shop:{}@cluster/shop", "DUMMY%2Fpw%409"),
    "url, raw at": ("mysql://shop:{}@db/shop", "p@DUMMY"),
    "url, raw slash": ("postgres://shop:{}@db/shop", "p/DUMMY"),
    "url, mail as user": ("smtps://kim@shop.invalid:{}@mail.invalid", PASSWORD),
    "url, token as user": ("https://{}@errors.invalid/12", noise(32)),
    "libpq": ("host=db user=shop password={}", PASSWORD),
    "libpq, first": ("password={} dbname=shop", PASSWORD),
    "libpq, quoted": ("host = db password = '{}' port = 5432", "a DUMMY \\' b"),
    "libpq, in a repr": ("<Pool 'dbname=shop password={}'>", "DUMMY"),
    "odbc": ("Server=db;Uid=shop;Pwd={};", PASSWORD),
    "odbc, braces": ("Driver={{SQL Server}};PWD={{{}}};UID=sa", "a;DUMMY=1"),
    "odbc, in a url": ("mssql:///?odbc_connect=UID%3Dsa%3BPWD%3D{}%3BPORT%3D1", PASSWORD),
    "ado": ('Data Source=db; User ID=sa; Password="{}"', "a;DUMMY"),
    "ado, ends in =": ("Server=db;Password={};", "DUMMYpw=="),
    "redis": ("cache.invalid:6380,password={},ssl=True", PASSWORD),
    "jdbc, query": ("jdbc:postgresql://db/shop?user=shop&password={}&ssl=true", PASSWORD),
    "jdbc, semicolons": ("jdbc:sqlserver://db:1433;encrypt=true;password={}", PASSWORD),
    "jdbc, oracle": ("jdbc:oracle:thin:shop/{}@//db:1521/shop", PASSWORD),
    "go": ("shop:{}@tcp(db:3306)/shop", PASSWORD),
    "azure": ("AccountName=shop;Account" + "Key={};EndpointSuffix=x", noise(86) + "=="),
    "sas": ("https://blob.invalid/a.pdf?sv=2024-01-01&sig={}&sp=r", noise(40) + "%2B%3D"),
    "s3": ("https://s3.invalid/a?X-Amz-Expires=60&X-Amz-Signature={}", noise(64)),
    "s3, in html": ('<a href="/a?Expires=1&amp;Signature={}">', noise(28)),
    "query": ("GET https://api.invalid/v1?q=rice&api_key={}", noise(24)),
    "slack": ("https://hooks.slack" + ".com/services/{}", f"T0/B0/{noise(24)}"),
    "discord": ("https://discord" + ".com/api/webhooks/{}", f"1234/{noise(60)}"),
    "teams": ("https://shop.webhook.office" + ".com/webhookb2/{}", f"a@b/In/{noise(32)}/c"),
    "telegram": ("https://api.telegram" + ".org/bot{}/sendMessage", f"1234:{noise(35)}"),
    "basic": ("Authorization: Basic {}", in_base64(f"shop:{PASSWORD}")),
    "basic, short": ("Basic {}", in_base64("user:pass")),
    "bearer": ("curl -H 'Authorization: Bearer {}'", noise(40)),
    "jwt": (
        "session={}; Path=/",
        ".".join([in_base64('{"alg":"none"} '), "eyJ" + noise(9), noise(43)]),
    ),
    "openai": ("key:\n{}\n", joined("sk", "-proj-", noise(48))),
    "stripe": ("<key>{}</key>", joined("sk", "_live_", noise(24))),
    "github": ("\x1b[1m {}.", joined("gh", "p_", noise(36))),
    "slack key": ("'token:\\n{}'", joined("xo", "xb-12-34-", noise(24))),
    "aws": ("id={}", joined("AK", "IA", "DUMMY234DUMMY567")),
    "google": ("?key={}", joined("AI", "za", noise(35))),
    "pem": (
        joined("-----BEGIN ", "PRIVATE KEY-----\n{}\n-----END ", "PRIVATE KEY-----"),
        f"{noise(64)}\n{noise(30)}==",
    ),
}

LOOK_ALIKES = [
    "Reset your password = click the link; user guide, page 4",
    "connect(host=host, user=user, password=password)",
    "connect(password=secret, host=host)",
    "connect(\n    host=db,\n    password=given,\n)",
    "user = load(); password = ask()",
    "UPDATE users SET password=? WHERE user=?",
    "UPDATE users SET password = $1 WHERE username = $2",
    "SELECT 1 FROM users WHERE username = :name AND password = :password",
    "host=db user=shop password=${DB_PASS}",
    "host=db password=%(password)s",
    "host=db password= user=shop",
    "Server=db;Pwd={password};",
    "Server=db;Password=****;",
    "Server=db;Password=<your password>;",
    "PWD=/home/kim USER=kim",
    "postgres://shop:{password}@db/shop",
    '{"url":"http://localhost:8000","email":"kim@shop.invalid"}',
    "http://localhost:8000/users/kim@shop.invalid",
    "http://localhost:8000?to=kim@shop.invalid",
    "https://social.invalid/@kim",
    "git+ssh://git@code.invalid:shop/app@v1",
    "docker://python:3.12@sha256:0123456789abcdef",
    "https://shop.invalid/list?page_token=CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA",
    "https://shop.invalid/get?key=reports/2024/invoice-000123.csv",
    "https://docs.invalid/find?signature=parse_the_whole_header_of_a_file",
    "https://shop.invalid/webhooks/orders/created",
    "https://hooks.slack" + ".com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX",
    "sk-learn-is-a-library-for-2024-and-later",
    "task-9f8e7d6c5b4a39281706f5e4d3c2b1a0",
    "risk_live_9f8e7d6c5b4a39281706f5e4",
    "hf_hub_download_with_retries_v2",
    "npm_config_registry_of_the_project",
    "sk-" + "x" * 40,
    "Basic plan, Basic Training and Basic authentication",
    "Bearer bonds-of-the-nineteenth-century",
    "order 550e8400-e29b-41d4-a716-446655440000 at 9f8e7d6c5b4a39281706f5e4d3c2b1a0",
    "SLOVAKIAANDHUNGARYANDPOLAND",
    in_base64("an ordinary file: " * 4),
    "the key… and password…",
]
