"""The credentials of one run: finds them, masks them, and gives them back to the graph.

A credential from a variable or a source file is named after that, and comes back from it. Any
other gets a name of its own, and is kept beside the database once a stored value refers to it.
"""

import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch, Script
from graphdebug.core.records import from_json, to_json
from graphdebug.core.references import (
    OPENING,
    REFERENCE,
    escape_opening,
    map_text,
    reference_to,
    resolve,
)
from graphdebug.core.secrets import (
    is_distinctive,
    keys_in_source,
    may_be_credential,
    names_credential,
    url_passwords,
)
from graphdebug.core.values import Json, to_bytes
from graphdebug.store import upgrades

SECRET_PREFIX = "GRAPHDEBUG_SECRET_"

_MAY_HOLD_URL_PASSWORD = re.compile(rb'://[^/\s:@"]*:[^/\s@"]+@')
# In an input or an answer, a `token` is as likely to be data that the user wants to see.
_INPUT_KEY = re.compile(r"(?i)(api_?key|password|secret)$")
_MAX_URL_PASSWORDS = 1_000


class Credentials:
    def __init__(
        self,
        launch: Launch,
        kept: Mapping[str, str],
        *,
        allow_dummies: bool = False,
    ) -> None:
        """`kept` holds the run's credentials that have no variable, by name."""
        self.kept = dict(kept)
        self._allow_dummies = allow_dummies
        self._own_names = {*launch.secret_names, *kept}
        self._variables: dict[str, str] = {}
        self._names: dict[str, str] = {}
        """The name of each credential, by its value."""
        self._needles: dict[bytes, None] = {}
        self._url_passwords: set[str] = set()
        self._resolved: set[str] = set()
        """The names that a reference has been resolved for, and that need no keeping."""
        self._pattern: re.Pattern[str] | None = None

    # Finding them.

    def set_environment(self, environment: Mapping[str, str]) -> None:
        """Takes in the variables of a new worker."""
        for name, value in sorted(environment.items()):
            self.add_variable(name, value)
        for name, value in self.kept.items():
            self._mask(value, name)

    def add_variable(self, name: str, value: str) -> None:
        value, old = value.strip(), self._variables.get(name)
        self._variables[name] = value
        if old and old != value and self._names.get(old) == name:
            # Its name now stands for the new value.
            self._names[old] = self._new_name(old, name)
        if (
            name.startswith(SECRET_PREFIX)
            or name in self._own_names
            or not re.fullmatch(r"\w+", name)
        ):
            return
        if names_credential(name) and may_be_credential(value) and is_distinctive(value):
            self._mask(value, name)
            self._add_lines(value, name)
        for password in url_passwords(value)[:1]:
            self._url_passwords.add(password)
            self.add_variable(f"{name}_URL_PASSWORD", password)
            self._mask(password, f"{name}_URL_PASSWORD")

    def add(self, value: str, hint: str, *, however_short: bool = False) -> None:
        """Takes in a credential that has no variable. `hint` becomes its name."""
        value = re.sub(r"^(Bearer|Basic|Token) ", "", value.strip())
        if (
            value not in self._names
            and may_be_credential(value)
            and (however_short or is_distinctive(value))
        ):
            self._mask(value, self._new_name(value, hint))
            self._add_lines(value, hint)

    def add_from_source(self, source: bytes, module: str = "") -> None:
        """Takes in the keys that source code spells out. Those of a `module` come back from it."""
        keys = dict.fromkeys(keys_in_source(source.decode("utf-8", "replace")))
        for number, key in enumerate(keys, 1):
            if module:
                name = f"{_as_name(module)}_key_{number}"
                self.add_variable(name, key)
                self._mask(key, name)
            else:
                self.add(key, "api_key")

    def add_from_settings(self, settings: Json) -> None:
        """Takes in the values of a config's or a context's keys that are named like credentials."""
        self._add_members(settings, names_credential, however_short=True)

    def add_from_launch(self, launch: Launch) -> None:
        """Takes in the credentials in a launch's settings, and in options such as `--token`."""
        self.add_from_settings([launch.config, launch.context])
        words = launch.script.arguments if launch.script else ()
        for word, following in itertools.zip_longest(words, words[1:], fillvalue=""):
            option, equals, value = word.partition("=")
            name = option.lstrip("-") if option.startswith("-") else ""
            self.add_from_settings({name: value if equals else following})

    def add_from_input(self, value: Json) -> None:
        """Takes in the keys and passwords in an input, an answer or an edit."""
        self._add_members(value, lambda key: bool(_INPUT_KEY.search(key)), however_short=False)

    # Masking them.

    @property
    def count(self) -> int:
        """The number of texts to mask. It grows with each credential that is found."""
        return len(self._needles)

    def may_be_in(self, line: bytes) -> bool:
        """Returns False if masking would leave this JSON as it is. Much faster than masking."""
        return (
            b"<secret" in line
            or any(needle in line for needle in self._needles)
            or bool(_MAY_HOLD_URL_PASSWORD.search(line))
        )

    def for_display(self, value: Json) -> Json:
        """Masks a value that is only shown, and never goes back to the graph."""
        return map_text(value, lambda text, key: self._masked(text, key, is_stored=False))

    def to_stored(self, value: Json) -> Json:
        """Returns the stored form of a value that came from the graph."""
        return map_text(value, lambda text, key: self._masked(text, key, is_stored=True))

    def mask_stored(self, stored: Json) -> Json:
        """Masks a value that is escaped already, and may hold references."""

        def mask(text: str, key: str) -> str:
            # Splitting puts the name of each reference at an odd index.
            parts = enumerate(REFERENCE.split(text))
            return "".join(
                reference_to(part)
                if index % 2
                else self._masked(resolve(part), key, is_stored=True)
                for index, part in parts
            )

        return map_text(stored, mask) if self.may_be_in(to_bytes(stored)) else stored

    def mask_launch(self, launch: Launch) -> Launch:
        """Returns `launch` as it may be stored."""
        self.add_from_launch(launch)
        config, context = self.mask_stored([launch.config, launch.context])
        script = launch.script and from_json(Script, self.mask_stored(to_json(launch.script)))
        names = tuple(sorted({*launch.secret_names, *self.kept}))
        return dataclasses.replace(
            launch, config=config, context=context, script=script, secret_names=names
        )

    # Giving them back.

    def reveal(self, stored: Json) -> Json:
        """Returns the value that the graph had. Raises UsageError if a credential is missing."""
        return resolve(stored, self._value_of)

    def _value_of(self, name: str) -> str:
        given = SECRET_PREFIX + name.upper()
        is_own = name in self._own_names
        value = self.kept.get(name) if is_own else self._variables.get(name)
        value = value or self._variables.get(given) or upgrades.find_credential(name, self._names)
        if not (value or self._allow_dummies):
            is_variable = name.isupper() and not (is_own or name.endswith("_URL_PASSWORD"))
            variable = name if is_variable else given
            raise UsageError(
                f"this run needs the credential {name}, which is not stored. Set {variable}"
            )
        value = value or f"dummy-credential-{name}"
        if is_own or is_distinctive(value):
            self._mask(value, name)
        self._resolved.add(name)
        return value

    def _add_members(
        self, value: Json, is_named: Callable[[str], bool], *, however_short: bool
    ) -> None:
        def note(text: str, key: str) -> str:
            if key and is_named(key) and "<secret" not in text:
                self.add(text, key, however_short=however_short)
            self._add_url_passwords(text, f"{key}_password")
            return text

        map_text(value, note)

    def _add_lines(self, value: str, hint: str) -> None:
        """Output is masked a line at a time, and a quoted key has its line ends escaped."""
        lines = re.split(r"[\r\n]+|\\n", value)
        for line in lines if lines[1:] else ():
            if len(line) >= 16 and not line.startswith("-----"):
                self.add(line, hint)

    def _add_url_passwords(self, text: str, hint: str) -> None:
        for password in url_passwords(text) if "://" in text else ():
            if (
                password not in self._url_passwords
                and len(self._url_passwords) < _MAX_URL_PASSWORDS
            ):
                self._url_passwords.add(password)
                self._mask(password, self._names.get(password) or self._new_name(password, hint))

    def _new_name(self, value: str, hint: str) -> str:
        stem = _as_name(hint)
        taken = {*self._names.values(), *self._own_names, *self._variables, *self._resolved}
        names = (f"{stem}_{number}" if number > 1 else stem for number in itertools.count(1))
        return next(name for name in names if name not in taken)

    def _mask(self, value: str, name: str) -> None:
        self._names.setdefault(value, name)
        self._needles[to_bytes(value)[1:-1]] = None
        self._pattern = None

    def _masked(self, text: str, key: str, *, is_stored: bool) -> str:
        def replace(match: re.Match[str]) -> str:
            if match[0] not in self._names:
                return escape_opening(match[0]) if is_stored else match[0]
            is_certain = is_distinctive(match[0]) or _stands_as_credential(match)
            return self._reference(match[0], is_stored) if is_certain else match[0]

        if text in self._names and names_credential(key):
            return self._reference(text, is_stored)
        self._add_url_passwords(text, "url_password")
        if self._pattern is None:
            # The longest goes first, in case one credential is part of another.
            self._pattern = re.compile(
                "|".join(
                    [
                        *(
                            re.escape(value)
                            if is_distinctive(value)
                            else rf"(?<!\w){re.escape(value)}(?!\w)"
                            for value in sorted(self._names, key=len, reverse=True)
                        ),
                        OPENING,
                    ]
                )
            )
        return self._pattern.sub(replace, text)

    def _reference(self, value: str, is_stored: bool) -> str:
        name = self._names[value]
        if is_stored and name not in self._resolved and self._variables.get(name) != value:
            self.kept[name] = value
            self._own_names.add(name)
        return reference_to(name)


def _stands_as_credential(found: re.Match[str]) -> bool:
    """Returns True for a URL's password, and for a value after its key, as in JSON text."""
    before = found.string[max(0, found.start() - 80) : found.start()]
    if before.endswith(":") and found.string.startswith("@", found.end()):
        return True
    key = re.search(r"""([\w-]+)[\\"']* ?[:=] ?[\\"']*$""", before)
    return bool(key and names_credential(key[1]))


def _as_name(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower(), flags=re.ASCII).strip("_") or "secret"
