"""The start-up only reads, with `git rev-parse`, as logfire.configure() does."""

import subprocess

from pydantic_ai import Agent

subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True)

if __name__ == "__main__":
    print(Agent("test").run_sync("Hello").output)
