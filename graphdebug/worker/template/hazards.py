"""Finds what an import has left that forked workers would lose or share, such as a thread."""

import _thread
import contextlib
import functools
import os
import random
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphdebug.worker.watching import harmless

_THREAD_EXIT_SECONDS = 0.02


class Hazards:
    def __init__(self) -> None:
        self._found = "" if _can_fork() else "this system"
        self._shared: random.Random = vars(random)["_inst"]
        self._is_seeded = {self._shared: False}
        """For each generator, whether a library has given it a seed of its own."""

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Notes the seeds and the resources of the imports that are made inside the block."""
        seed = random.Random.seed
        seed_shared = random.seed
        held = _held()

        def seed_watched(generator: random.Random, a: Any = None, *more: Any, **named: Any) -> None:
            self._is_seeded[generator] = a is not None
            seed(generator, a, *more, **named)

        vars(random)["seed"] = functools.partial(seed_watched, self._shared)
        random.Random.seed = seed_watched  # type: ignore[method-assign, assignment]
        yield
        vars(random)["seed"] = seed_shared
        random.Random.seed = seed  # type: ignore[method-assign]
        self._found = self._found or next(iter(_held() - held), "")

    def why_not_fork(self) -> str:
        """Returns what makes a fork unsafe, or "" if it is safe."""
        return self._found or ("a thread" if _has_threads() else "")

    def fork(self) -> int:
        """Forks. The child's random generators get new seeds, unless a library has seeded them."""
        state = self._shared.getstate()
        if pid := os.fork():
            return pid
        self._shared.setstate(state)
        for generator, is_seeded in self._is_seeded.items():
            if not is_seeded:
                generator.seed()
        numpy = sys.modules.get("numpy.random")
        # A seed of a library's own drops the sequence that it began with.
        if numpy and numpy.mtrand._rand._bit_generator._seed_seq is not None:
            numpy.seed()
        return 0


def _can_fork() -> bool:
    """Returns True on Linux. macOS's libraries are not safe after a fork, and can't be detected."""
    if sys.platform != "linux":
        return False
    try:
        os.close(os.pidfd_open(os.getpid()))
        return bool(os.listdir("/proc/self/task"))
    except (AttributeError, OSError):
        return False


def _held() -> set[str]:
    """Returns the open files, shared memory, temporary files and children of this process."""
    held = {each for each in harmless.temporary if os.path.exists(each)}
    with contextlib.suppress(OSError):
        for each in os.listdir("/proc/self/fd"):
            with contextlib.suppress(OSError):  # That of the listing is closed.
                held.add(os.readlink(f"/proc/self/fd/{each}"))
        held.update(x for x in Path("/proc/self/maps").read_text().splitlines() if " rw-s " in x)
        held.update(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())
    return held


def _has_threads() -> bool:
    if _thread._count() or len(os.listdir("/proc/self/task")) == 1:
        return bool(_thread._count())
    # A pool that is made for forking, as NumPy's is, stops its threads at a fork.
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
        if not child:
            os._exit(0)
        os.waitpid(child, 0)
    time.sleep(_THREAD_EXIT_SECONDS)
    return len(os.listdir("/proc/self/task")) > 1
