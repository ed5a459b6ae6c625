"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("service.py", __file__, model="mock-model")


def test_yes():
    with graph.run(
        {"messages": [{"type": "human", "content": "One lamp", "tool_calls": []}]},
    ) as run:
        run.expect_path("quote")
        run.expect_question("confirm", "Order it?")

        run.answer("yes")
        run.expect_path("confirm")
        run.expect_done(
            {
                "messages": [
                    {"type": "human", "content": "One lamp", "tool_calls": []},
                    {"type": "ai", "content": "That is 40.", "tool_calls": []},
                    {"type": "ai", "content": "You said yes", "tool_calls": []},
                ],
            },
        )
