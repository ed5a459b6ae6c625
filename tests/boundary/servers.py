"""Throwaway servers on Unix sockets, and the mocks in `cases/faults`."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.commands import CASES


@contextlib.contextmanager
def _listening(program: str, words_in):
    """Yields the socket of a server, which `words_in(folder)` prepares and gives arguments."""
    if not (found := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"{program} is not installed")
    with tempfile.TemporaryDirectory(prefix="graphdebug-") as name:
        path, quiet = Path(name, "s.sock"), subprocess.DEVNULL
        with subprocess.Popen([found, *words_in(name, path)], stdout=quiet, stderr=quiet) as server:
            try:
                while not _accepts(path):
                    assert server.poll() is None, f"{program} did not start"
                    time.sleep(0.05)
                yield str(path)
            finally:
                server.kill()


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def redis_server():
    return _listening(
        "redis-server", lambda _, at: ["--port", "0", "--unixsocket", at, "--save", ""]
    )


def mysql_server():
    def words_in(folder, path):
        key, certificate = f"{folder}/key.pem", f"{folder}/cert.pem"
        make = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=localhost",
        ]
        subprocess.run(
            [*make, "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        os.mkdir(data := f"{folder}/data")
        return [
            *("--no-defaults", f"--datadir={data}", f"--socket={path}", "--skip-networking"),
            *("--skip-grant-tables", f"--ssl-key={key}", f"--ssl-cert={certificate}"),
            *["--user=root"] * (os.geteuid() == 0),
        ]

    return _listening("mariadbd", words_in)


def mongo_server():
    return _listening("mongod", lambda folder, at: ["--dbpath", folder, "--bind_ip", at])


@contextlib.contextmanager
def mock_server(name: str, folder: Path):
    """Yields the address that one of the mocks prints."""
    command = [sys.executable, CASES / "faults" / name]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()
