"""Exported by graphdebug. Model calls are replayed, and so is each write."""

from graphdebug.testing import ANY, GraphUnderTest, Like

graph = GraphUnderTest(
    "on_trpc.py",
    __file__,
    default_model="mock-model",
    session="f1fa8a64-94ba-4256-bae9-32238c5ac3c9",
    mode="async",
)


def test_status_go():
    with graph.run(
        {"messages": [{"role": "user", "content": "Refund 5"}]},
        recording="status_go",
        dry_run=True,
    ) as run:
        run.expect_question("gate", {"amount": 5})

        run.answer({"status": "go"})
        run.expect_path("gate", "refund")
        run.expect_done(
            {
                "messages": [],
                "user_input": "Refund 5",
                "last_response": "refunded 5",
                "node_responses": {},
                "one_shot_messages": [],
                "one_shot_messages_by_node": {},
                "metadata": {
                    "invocation_id": Like("e-", ANY),
                    "branch": "desk",
                    "session_id": "f1fa8a64-94ba-4256-bae9-32238c5ac3c9",
                    "agent_name": "desk",
                },
                "step_number": 2,
            },
        )
