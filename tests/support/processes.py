import subprocess


def is_running(pid: int) -> bool:
    """One that has ended, but that no parent has collected, is not."""
    found = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return found.stdout.strip()[:1] not in ("", "Z")
