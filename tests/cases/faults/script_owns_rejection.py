"""The script words the rejection itself, after its first call of the agent."""

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolDenied

agent = Agent("test", output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def pay() -> str:
    return "paid"


if __name__ == "__main__":
    first = agent.run_sync("Pay")
    answer = True if input("Pay? ") == "y" else ToolDenied("Finance said no.")
    results = DeferredToolResults(
        approvals={c.tool_call_id: answer for c in first.output.approvals}
    )
    print(
        agent.run_sync(message_history=first.all_messages(), deferred_tool_results=results).output
    )
