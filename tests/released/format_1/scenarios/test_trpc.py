"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import ANY, GraphUnderTest

graph = GraphUnderTest(
    "newsroom.py",
    __file__,
    model="mock-model",
    session="131a7f8d-4956-4cca-a600-04cf2ad83abc",
    context={"user": "kim"},
)


def test_status_go():
    with graph.run(
        {"messages": [{"role": "user", "content": "Comets"}]},
        recording="status_go",
    ) as run:
        run.expect_path("intake", "draft")
        run.expect_question("gate", {"draft": "Noted."})

        run.answer({"status": "go"})
        run.expect_path("gate", "polish")
        run.expect_done(
            {
                "messages": [
                    {"type": "human", "content": "Comets", "tool_calls": []},
                    {"type": "ai", "content": "Noted.", "tool_calls": []},
                    {
                        "type": "human",
                        "content": "go by kim for science",
                        "tool_calls": [],
                    },
                    {"type": "ai", "content": "Noted.", "tool_calls": []},
                ],
                "user_input": "",
                "last_response": "Noted.",
                "last_response_id": "chatcmpl-mock",
                "node_responses": {"draft": "Noted.", "polish": "Noted."},
                "one_shot_messages": [],
                "one_shot_messages_by_node": {},
                "metadata": {
                    "invocation_id": ANY,  # differs between runs
                    "branch": "newsroom",
                    "session_id": "131a7f8d-4956-4cca-a600-04cf2ad83abc",
                    "agent_name": "newsroom",
                },
                "step_number": 4,
            },
        )
