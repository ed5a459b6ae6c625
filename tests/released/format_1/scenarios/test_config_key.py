"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import ANY, GraphUnderTest

graph = GraphUnderTest(
    "credentials.py:from_config",
    __file__,
    model="mock-model",
    config={"configurable": {"api_key": "<secret 8373cb>"}},
    context={"user": "kim"},
)


def test_yes():
    with graph.run({}) as run:
        run.expect_question("ask", "Pay?")

        run.answer("yes")
        run.expect_path("ask", "pay_with_config")
        run.expect_done(
            {
                "verdict": "yes",
                "endings": [
                    ANY,  # differs between runs
                ],
                "user": "kim",
            },
        )
