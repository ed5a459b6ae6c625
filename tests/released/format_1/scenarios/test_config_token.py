"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest(
    "credentials.py:from_config",
    __file__,
    model="mock-model",
    config={"configurable": {"auth_token": "tok-5d1c9e7b3a2f4c60"}},
    context={"user": "kim"},
)


def test_yes():
    with graph.run({}) as run:
        run.expect_question("ask", "Pay?")

        run.answer("yes")
        run.expect_path("ask", "pay_with_config")
        run.expect_done({"verdict": "yes", "endings": ["4c60"], "user": "kim"})
