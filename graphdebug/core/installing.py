"""The commands that install a package, for messages that advise one."""

import importlib.util
import shlex
import sys


def install_command(packages: str) -> str:
    """Returns the command that installs into this interpreter. One that uv made has no pip."""
    python = shlex.quote(sys.executable)
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {packages}"
    return f"uv pip install {packages} --python {python}"
