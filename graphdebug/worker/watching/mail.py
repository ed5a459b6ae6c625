"""Records the mail that `smtplib` sends. A dry run does not even connect."""

import email
import email.policy
import functools
import hashlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.core.boundary import Io, content_json
from graphdebug.core.values import Json
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.sections import Section

# The code that each of these methods returns in a dry run, which has no server.
_GREETINGS = {
    "connect": 220,
    "ehlo": 250,
    "helo": 250,
    "noop": 250,
    "starttls": 220,
    "login": 235,
    "rset": 250,
    "quit": 221,
}
_OWN_HEADERS = ("date", "message-id", "mime-version", "content-type", "content-transfer-encoding")


def watch_mail(boundary: Boundary, library: ModuleType) -> None:
    kind = library.SMTP
    send, leave = kind.sendmail, kind.__exit__

    def greeting(name: str) -> Callable[..., Any]:
        method = getattr(kind, name)

        @functools.wraps(method)
        def greet(client: Any, *arguments: Any, **options: Any) -> Any:
            if name == "login":
                password = arguments[1] if len(arguments) > 1 else options.get("password")
                boundary.conceal_in({"password": password})
            if name == "connect":
                client.graphdebug_is_dry = bool(boundary.location()) and boundary.is_dry
            if getattr(client, "graphdebug_is_dry", False):
                return _GREETINGS[name], b"not connected, as this is a dry run"
            with Section("mail", owns_sockets=True):
                return method(client, *arguments, **options)

        return greet

    @functools.wraps(send)
    def sendmail(
        client: Any, from_addr: Any, to_addrs: Any, msg: Any, *more: Any, **options: Any
    ) -> Any:
        to = [to_addrs] if isinstance(to_addrs, str) else list(to_addrs)
        request = {"from": str(from_addr), "to": list(map(str, to)), **_parts_of(msg)}
        name = f"mail to {', '.join(request['to'])}"
        call = boundary.begin(Io("mail", name, request, writes=True, empty={"refused": {}}))
        if call.is_served:
            refused = call.response["refused"].items()
            return {address: (code, text.encode()) for address, (code, text) in refused}
        try:
            with Section("mail"):
                result = send(client, from_addr, to, msg, *more, **options)
        except BaseException:
            boundary.leave_out(call, "it failed")
            raise
        texts = {
            who: [code, text.decode("utf-8", "replace")] for who, (code, text) in result.items()
        }
        boundary.finish(call, {"refused": texts})
        return result

    @functools.wraps(leave)
    def leave_watched(client: Any, *details: Any) -> Any:
        if not getattr(client, "graphdebug_is_dry", False):
            return leave(client, *details)
        return None

    for name in _GREETINGS:
        setattr(kind, name, greeting(name))
    kind.sendmail, kind.__exit__ = sendmail, leave_watched


def _parts_of(raw: str | bytes) -> dict[str, Json]:
    """Returns a message without its date, its id and its boundaries, which differ each time."""
    data = raw.encode("utf-8", "replace") if isinstance(raw, str) else raw
    try:
        message = email.message_from_bytes(data, policy=email.policy.default)
        headers = {k.lower(): str(v) for k, v in message.items() if k.lower() not in _OWN_HEADERS}
        texts, files = [], []
        for part in (each for each in message.walk() if not each.is_multipart()):
            if part.get_content_maintype() == "text" and not part.get_filename():
                texts.append(part.get_content().replace("\r\n", "\n"))
            else:
                content: Any = part.get_payload(decode=True)
                digest = hashlib.sha256(content).hexdigest()
                files.append({"name": part.get_filename(), "bytes": len(content), "sha256": digest})
    except Exception:  # Watching must not fail a mail that its server may take.
        return {"text": content_json(data)}
    headers = {name: text for name, text in headers.items() if name not in ("from", "to")}
    parts = {"subject": headers.pop("subject", ""), "headers": headers, "attachments": files}
    text = content_json("\n".join(texts).encode("utf-8", "replace"))
    return {name: part for name, part in parts.items() if part} | {"text": text}
