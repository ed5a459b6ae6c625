import subprocess
import sys

import pytest

# A model's client that imports in no time.
MODEL = """
import json, os, urllib.request

def chat(text):
    body = {"model": "mock-model", "messages": [{"role": "user", "content": text}]}
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
"""


@pytest.fixture
def script(project):
    """Writes desk.py, which may import `chat` from `model`."""
    project.write("model.py", MODEL)
    return lambda text: project.write("desk.py", text)


def plainly(folder, file, *answers, python=sys.executable):
    """Returns what a script prints without graphdebug."""
    typed = "".join(f"{each}\n" for each in answers)
    ran = subprocess.run([python, file], cwd=folder, input=typed, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def answers(*texts):
    return [word for text in texts for word in ("--answer", text)]
