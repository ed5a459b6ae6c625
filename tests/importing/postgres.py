"""A throwaway PostgreSQL cluster on loopback."""

import contextlib
import glob
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ADMIN_PASSWORD = "admin-pw-6d1f"


@dataclass
class Server:
    port: int
    log: Path

    def url(self, database: str, user: str = "admin", password: str = ADMIN_PASSWORD) -> str:
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{database}"


def find_binaries() -> Path | None:
    found = [*sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running_server(binaries: Path) -> Iterator[Server]:
    # PostgreSQL refuses to run as root, and no other user may enter pytest's own folders.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="graphdebug-postgres-") as folder:

        def run(program: str, *words: str) -> None:
            command = [binaries / program, "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(ADMIN_PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        authentication = ("-U", "admin", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *authentication, "--no-sync", "--encoding=UTF8", "--locale=C")
        port = free_port()
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            yield Server(port, Path(folder, "log"))
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
