from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from till import pay_order


def reply(messages, _):
    if len(messages) > 1:
        return ModelResponse([TextPart("Done.")])
    order = int(messages[0].parts[-1].content.split()[-1])
    return ModelResponse([ToolCallPart("pay", {"order": order}, "call_1")])


agent = Agent(FunctionModel(reply), output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def pay(order: int) -> str:
    return pay_order(order)
