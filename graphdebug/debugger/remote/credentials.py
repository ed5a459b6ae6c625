"""The credentials of one run: finds them, masks them, and gives them back to the graph.

A credential from a variable or a source file is named after that, and comes back from it. Any
other gets a name of its own, and is kept beside the database once a stored value refers to it.
What is made from a credential has its name, then `__` and how it is made, as in `DB_PASS__url`.
"""

import base64
import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch, Script
from graphdebug.core.prompting import END_OF_INPUT
from graphdebug.core.records import from_json, to_json
from graphdebug.core.references import (
    REFERENCE,
    escape,
    map_text,
    reference_to,
    resolve,
)
from graphdebug.core.secret_shapes import BASIC_AUTH, PASSWORDS, RANDOM, Shape, shapes_hinted_in
from graphdebug.core.secrets import (
    credentials_in_variable,
    is_distinctive,
    keys_in_source,
    may_be_credential,
    names_credential,
)
from graphdebug.core.values import Json, digest_of, from_bytes, to_bytes
from graphdebug.debugger.remote.known_values import Found, KnownValues
from graphdebug.store import upgrades

SECRET_PREFIX = "GRAPHDEBUG_SECRET_"

# In an input or an answer, a `token` is as likely to be data that the user wants to see.
_INPUT_KEY = re.compile(r"(?i)(api_?key|password|secret)$")
TYPED_PASSWORD = "typed_password"
_MIN_TYPED = 4
_BASIC = "basic_"
"""The encoding `basic_ada` stands for the Basic auth of the user `ada`."""
_ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "url": functools.partial(quote, safe=""),
    "form": quote_plus,
    "path": quote,
}

_Finder = Callable[[str], Iterator[Found]]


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
        self._taken = set(self._own_names)
        self._numbers: Counter[str] = Counter()
        """How many names have been tried for each stem."""
        self._known = KnownValues()
        self._searched: set[str] = set()
        """The credentials that are masked in any text. The others are known by their shape."""
        self._resolved: set[str] = set()
        """The names that a reference has been resolved for, and that need no keeping."""

    # Finding them.

    def set_environment(self, environment: Mapping[str, str]) -> None:
        """Takes in the variables of a new worker."""
        for name, value in sorted(environment.items()):
            self.add_variable(name, value)
        for name, value in self.kept.items():
            self._recall(value, name)

    def add_variable(self, name: str, value: str) -> None:
        value = value.strip()
        self._set_variable(name, value)
        is_own = name.startswith(SECRET_PREFIX) or name in self._own_names
        if is_own or not re.fullmatch(r"\w+", name):
            return
        for label, credential in credentials_in_variable(name, value).items():
            self._set_variable(label, credential)
            self._mask(credential, label)
            self._add_lines(credential, name)

    def add(self, value: str, hint: str, *, however_short: bool = False) -> None:
        """Takes in a credential that has no variable. `hint` becomes its name."""
        value = re.sub(r"^(Bearer|Basic|Token) ", "", value.strip())
        if (
            self._searched.isdisjoint((value, _login_in(value)[1]))
            and may_be_credential(value)
            and (however_short or is_distinctive(value))
        ):
            self._mask(value, self._names.get(value) or self._new_name(hint))
            self._add_lines(value, hint)

    def add_password(self, value: str) -> None:
        """Takes in what was typed at a password's prompt. However short, it is masked alone."""
        if value and value != END_OF_INPUT and "<secret" not in value:
            self._mask(value, self._names.get(value) or self._new_name(TYPED_PASSWORD))

    def add_from_source(self, source: bytes, module: str = "") -> None:
        """Takes in the keys that source code spells out. Those of a `module` come back from it."""
        keys = dict.fromkeys(keys_in_source(source.decode("utf-8", "replace")))
        for number, key in enumerate(keys, 1):
            if module:
                name = f"{_as_name(module)}_key_{number}"
                self._set_variable(name, key)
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
        """The number of texts to search for. It grows as credentials are found."""
        return len(self._searched)

    def may_be_in(self, line: bytes) -> bool:
        """Returns False if masking would leave this JSON as it is. Much faster than masking."""
        return b"<secret" in line or self._finder_for(line) is not None

    def for_display(self, value: Json) -> Json:
        """Masks a value that is only shown, and never goes back to the graph."""
        if not (find := self._finder_for(to_bytes(value))):
            return value
        return map_text(value, lambda text, key: self._masked(text, key, find, is_stored=False))

    def to_stored(self, value: Json) -> Json:
        """Returns the stored form of a value that came from the graph."""
        if not (find := self._finder_for(to_bytes(value))):
            return escape(value)
        return map_text(value, lambda text, key: self._masked(text, key, find, is_stored=True))

    def mask_stored(self, stored: Json) -> Json:
        """Masks a value that is escaped already, and may hold references."""
        if not (find := self._finder_for(to_bytes(resolve(stored)))):
            return stored

        def mask(text: str, key: str) -> str:
            # Splitting puts the name of each reference at an odd index.
            parts = enumerate(REFERENCE.split(text))
            return "".join(
                reference_to(part)
                if index % 2
                else self._masked(resolve(part), key, find, is_stored=True)
                for index, part in parts
            )

        return map_text(stored, mask)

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
        source, _, how = name.rpartition("__")
        if not value and source and (how in _ENCODINGS or how.startswith(_BASIC)):
            return _encoded(self._value_of(source), how)
        if not (value or self._allow_dummies):
            holder = re.sub("__[a-z].*|_URL_PASSWORD.*", "", name)
            variable = holder if holder.isupper() and not is_own else given
            raise UsageError(
                f"this run needs the credential {name}, which is not stored. Set {variable}"
            )
        value = value or f"dummy-credential-{name}"
        if is_own or is_distinctive(value):
            self._recall(value, name)
        self._resolved.add(name)
        self._taken.add(name)
        return value

    def _add_members(
        self, value: Json, is_named: Callable[[str], bool], *, however_short: bool
    ) -> None:
        def note(text: str, key: str) -> str:
            if key and is_named(key) and "<secret" not in text:
                self.add(text, key, however_short=however_short)
            self._add_passwords(text, PASSWORDS, f"{key}_password")
            return text

        map_text(value, note)

    def _add_lines(self, value: str, hint: str) -> None:
        """Adds each line of a credential that has several, as output is masked line by line."""
        lines = re.split(r"[\r\n]+|\\n", value)
        for line in lines if lines[1:] else ():
            if len(line) >= 16 and not line.startswith("-----"):
                self.add(line, hint)

    def _add_passwords(self, text: str, shapes: Iterable[Shape], hint: str = "") -> None:
        for shape in shapes:
            for start, end in shape.spans(text):
                if (password := self._decoded(text[start:end])) not in self._searched:
                    self._mask(password, self._new_name(hint or shape.name))

    def _set_variable(self, name: str, value: str) -> None:
        old, self._variables[name] = self._variables.get(name), value
        self._taken.add(name)
        if old and old != value and self._names.get(old) == name:
            # Its name now stands for the new value.
            self._names[old] = self._new_name(name)

    def _new_name(self, hint: str) -> str:
        name = stem = _as_name(hint)
        while name in self._taken:
            self._numbers[stem] += 1
            name = f"{stem}_{self._numbers[stem] + 1}"
        self._taken.add(name)
        return name

    def _mask(self, value: str, name: str) -> None:
        self._names.setdefault(value, name)
        self._taken.add(name)
        if value not in self._searched:
            self._searched.add(value)
            self._known.add(value, is_variable=name in self._variables)

    def _recall(self, value: str, name: str) -> None:
        """Masks a credential again, unless it is named by its hash, and so known by its shape."""
        if not name.endswith(_hash_of(value)):
            self._mask(value, name)

    def _finder_for(self, line: bytes) -> _Finder | None:
        """Returns a function that finds credentials in this JSON's strings, or None if it has none.

        Passwords in URLs and the like are learnt first, as one may stand alone in an earlier
        string.
        """
        text = line.decode("utf-8", "surrogatepass")
        hinted = shapes_hinted_in(text)
        shapes: set[Shape] = set()

        def look(string: str, _key: str) -> str:
            shapes.update(shape for shape in hinted if any(shape.spans(string)))
            self._add_passwords(string, (shape for shape in PASSWORDS if shape in shapes))
            return string

        if hinted:
            map_text(from_bytes(line), look)
        known = self._known.finders_for(text)

        def find(string: str) -> Iterator[Found]:
            """At one place, a known credential goes before a shape, and the longest first."""
            found = [each for finder in known for each in finder.find(string)]
            found.sort(key=lambda each: -each.end)
            for shape in (shape for shape in hinted if shape in shapes):
                found += self._found_by(shape, string)
            return iter(sorted(found, key=lambda each: each.start))

        return find if known or shapes else None

    def _found_by(self, shape: Shape, text: str) -> Iterator[Found]:
        for start, end in shape.spans(text):
            value = self._decoded(text[start:end])
            if shape in RANDOM:
                # A hash gives one name in every process, and tells nothing of a random value.
                self._names.setdefault(value, f"{shape.name}_{_hash_of(value)}")
            elif shape is BASIC_AUTH and (password := _login_in(value)[1]) in self._searched:
                value = password
            elif value not in self._names:
                self._mask(value, self._new_name(shape.name))
            yield Found(start, end, value, is_certain=True)

    def _decoded(self, spelled: str) -> str:
        """Undoes URL and line-end escapes, so that each spelling of a credential has one name."""
        return spelled if spelled in self._names else unquote(spelled).replace("\\n", "\n")

    def _masked(self, text: str, key: str, find: _Finder, *, is_stored: bool) -> str:
        if text in self._searched and (
            names_credential(key) or TYPED_PASSWORD in self._names[text]
        ):
            return self._reference(text, text, is_stored=is_stored)
        parts, done = [], 0
        for found in find(text):
            if found.start >= done and (found.is_certain or self._stands_out(text, found)):
                spelled = text[found.start : found.end]
                reference = self._reference(found.value, spelled, is_stored=is_stored)
                parts += [text[done : found.start], reference]
                done = found.end
        parts.append(text[done:])
        if is_stored and "<secret" in text:
            parts[::2] = map(escape, parts[::2])
        return "".join(parts)

    def _stands_out(self, text: str, found: Found) -> bool:
        """Returns True if a match is surely the credential. Any word equal to a typed one is."""
        is_word = len(found.value) >= _MIN_TYPED and not text[: found.start][-1:].isalnum()
        is_typed = is_word and TYPED_PASSWORD in self._names.get(found.value, "")
        return is_typed or _stands_out(text, found)

    def _reference(self, value: str, spelled: str, *, is_stored: bool) -> str:
        """Returns the reference to a credential that a text spells as `spelled`."""
        name = self._names[value]
        if not is_stored:
            return reference_to(name)
        how = ""
        if spelled != value:
            user = _login_in(spelled)[0]
            is_plain = user.isascii() and user.isalnum() and not is_distinctive(user)
            ways = [*_ENCODINGS, _BASIC + user if is_plain else _BASIC]
            how = next((f"__{way}" for way in ways if _encoded(value, way) == spelled), "")
            if not how:
                # It can't be made again from the credential alone, so it is kept as it is.
                if spelled not in self._names:
                    self._names[spelled] = self._new_name(f"{name}__encoded")
                name, value = self._names[spelled], spelled
        if name not in self._resolved and self._variables.get(name) != value:
            self.kept[name] = value
            self._own_names.add(name)
        return reference_to(name + how)


def _encoded(value: str, how: str) -> str:
    data = value.encode("utf-8", "surrogatepass")
    if how in _ENCODINGS:
        return _ENCODINGS[how](data)
    return base64.b64encode(b"%b:%b" % (how.removeprefix(_BASIC).encode(), data)).decode()


def _login_in(encoded: str) -> tuple[str, str]:
    """Returns the user and the password of Basic auth."""
    try:
        user, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return user, password


def _hash_of(value: str) -> str:
    return digest_of(value)[:12]


def _stands_out(text: str, found: Found) -> bool:
    """Returns True if a value is distinctive, is a URL's password, or follows its key's name."""
    if is_distinctive(found.value):
        return True
    before, after = text[max(0, found.start - 80) : found.start], text[found.end : found.end + 1]
    if before.endswith((":", "/")) and after == "@":
        return True
    # Backwards, so that there is only one place to try.
    key = re.match(r"""[\\"'{]* ?[:=] ?[\\"']*([\w-]+)""", before[::-1])
    return bool(key and names_credential(key[1][::-1]))


def _as_name(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower(), flags=re.ASCII).strip("_") or "secret"
