"""Recognises a framework's objects, and refuses a version that an engine can't work with."""

import contextlib
from collections.abc import Iterator
from importlib.metadata import version
from typing import NamedTuple

from graphdebug.core.errors import UsageError
from graphdebug.core.installing import install_command


class Framework(NamedTuple):
    title: str
    distribution: str
    tested: str
    """The newest minor version that graphdebug is tested with."""
    modules: tuple[str, ...]
    """The top-level modules from which the engine imports private names."""

    def unsupported(self, cause: str) -> UsageError:
        """Returns the error that names the installed version, `cause` and the way out."""
        tested = f'"{self.distribution}=={self.tested}.*"'
        return UsageError(
            f"can't debug graphs on {self.title} {version(self.distribution)}: {cause}."
            f" Upgrade graphdebug, or install a tested version: {install_command(tested)}"
        )

    def check_major_version(self) -> None:
        """Refuses another major version. Call it before importing any private name."""
        if version(self.distribution).partition(".")[0] != self.tested.partition(".")[0]:
            raise self.unsupported("that major version has not been tested")

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Turns a failed import of one of the framework's names into a UsageError."""
        try:
            yield
        except ImportError as error:
            if (error.name or "").partition(".")[0] not in self.modules:
                raise
            # The message ends with the module's file, in brackets.
            raise self.unsupported(str(error).partition(" (")[0]) from None


def derives_from(value: object, package: str, *class_names: str) -> bool:
    """Tests for an instance of one of a package's classes, without importing that package."""
    return any(
        base.__name__ in class_names and base.__module__.partition(".")[0] == package
        for base in type(value).__mro__
    )
