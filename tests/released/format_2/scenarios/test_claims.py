"""Exported by graphdebug. Model calls are replayed, and so is each write."""

from graphdebug.testing import GraphUnderTest

# Each of these credentials is a dummy, unless its variable is set:
#   GRAPHDEBUG_SECRET_AUTH_TOKEN
graph = GraphUnderTest(
    "claims.py",
    __file__,
    default_model="mock-model",
    config={"configurable": {"auth_token": "<secret auth_token>"}},
    rewind=["claims.BUDGET"],
    mode="sync",
)


def test_approve_then_reject():
    with graph.run({}, recording="approve_then_reject", dry_run=True) as run:
        run.expect_question("settle", {"amount": 5})

        run.answer("approve")
        run.expect_path("settle")
        run.expect_question("settle", {"amount": 7})

        run.answer("reject")
        run.expect_path("settle", "close")
        run.expect_done(
            {
                "results": ["refunded 5", "declined"],
                "left": 90,
                "token_ending": "4c60",
                "globals": {"claims": {"BUDGET": 90}},
            },
        )
