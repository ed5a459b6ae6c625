"""A real terminal."""

import os
import shlex
import subprocess
import time

from tests.support.commands import COMMAND
from tests.support.screen import PATIENCE


class Terminal:
    """A tmux server of its own, with one pane."""

    def __init__(self, folder, socket):
        self._folder, self._socket = folder, socket

    def start(self, *words, size=(80, 24), command=COMMAND, **environment):
        """Run graphdebug. When it has ended, the screen shows its exit status."""
        self.close()
        settings = (f"{name}={value}" for name, value in environment.items())
        line = shlex.join(["env", "LANG=C.UTF-8", *settings, *map(str, command), *words])
        script = f"trap : INT; {line}; echo exit status $?; exec sleep 600"
        self.tmux(
            *("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self._folder),
            *("sh", "-c", script, ";", "set", "-g", "status", "off"),
        )

    def tmux(self, *words, check=True) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", self._socket, *words]
        return subprocess.run(
            list(map(str, command)), check=check, capture_output=True, encoding="utf-8"
        ).stdout

    def do(self, keys, *texts):
        for key in keys.split():
            self.tmux("send-keys", key)
        return self.see(*texts)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def see(self, *texts) -> str:
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.tmux("capture-pane", "-p", "-J")
            if all(text in screen for text in texts):
                return screen
            assert time.monotonic() < deadline, f"wanted {texts} in\n{screen}"
            time.sleep(0.05)

    def close(self):
        if self._socket.exists():
            self.tmux("kill-server", check=False)
            self._socket.unlink(missing_ok=True)
