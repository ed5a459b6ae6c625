"""The approval sample against a real server.

Start one, such as `llama-server -m model.gguf --port 8080 --alias local -n 200`, and set
GRAPHDEBUG_TEST_SERVER to http://127.0.0.1:8080/v1 and GRAPHDEBUG_TEST_MODEL to local.
"""

import os

import pytest

SERVER = os.environ.get("GRAPHDEBUG_TEST_SERVER")
MODEL = os.environ.get("GRAPHDEBUG_TEST_MODEL", "local")


@pytest.mark.skipif(not SERVER, reason="GRAPHDEBUG_TEST_SERVER names no server")
def test_the_approval_sample_pays_for_each_call_once(project, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", SERVER)

    def replay(answer, *options):
        words = ("replay", "1.1", "--decision", 1, "--answer", answer, *options)
        return project.report(*words, status=0)

    first = project.report("run", "approval", "--model", MODEL, "--answer", "approved", status=0)
    assert first["model_calls"] == {"live": 2, "recorded": 0}
    assert first["state"]["suggested_action"] and first["state"]["summary"] and first["tokens"]

    assert replay("rejected")["model_calls"] == {"live": 0, "recorded": 0}
    again = replay("approved", "--offline")
    assert again["model_calls"] == {"live": 0, "recorded": 1}
    assert (again["output"], again["tokens"]) == (first["output"], first["tokens"])
    assert replay("approved", "--live")["model_calls"] == {"live": 1, "recorded": 0}
