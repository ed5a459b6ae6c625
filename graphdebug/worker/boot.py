"""The worker's entry point, run by its path in any interpreter.

It loads the graphdebug package alone. Putting its parent folder on the path would bring our
site-packages too, which would shadow the user's.
"""

import gc
import importlib.util
import os
import sys


def _load_package(folder: str) -> None:
    name = os.path.basename(folder)
    start = os.path.join(folder, "__init__.py")
    spec = importlib.util.spec_from_file_location(name, start, submodule_search_locations=[folder])
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this is the user's interpreter)
        sys.exit(f"it is Python {sys.version.split()[0]}, and graphdebug needs 3.11 or later")
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath(here)]
    # Our own imports free nothing. The graph gets the collector as it is by default.
    gc.disable()
    _load_package(os.path.dirname(here))

    from graphdebug.worker.server import serve

    gc.freeze()
    gc.enable()
    serve()
