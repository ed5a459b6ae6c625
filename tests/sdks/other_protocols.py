"""A graph that calls a model over gRPC and over a WebSocket, at servers of its own on loopback."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from pydantic import BaseModel
from websockets.sync.client import connect
from websockets.sync.server import serve

from graphdebug import START, StateGraph

SERVICE = "google.ai.generativelanguage.v1beta.GenerativeService"


class State(BaseModel):
    replies: list[str] = []


def over_grpc(state):
    server = grpc.server(ThreadPoolExecutor(1))
    echo = {"GenerateContent": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, echo)])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        generate = channel.unary_unary(f"/{SERVICE}/GenerateContent")
        replies = [generate(word).decode() for word in (b"one", b"two")]
    server.stop(None)
    return {"replies": replies}


def over_websocket(state):
    with serve(lambda socket: socket.send("three"), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.socket.getsockname()[1]
        with connect(f"ws://127.0.0.1:{port}/v1/realtime?model=m", proxy=None) as socket:
            return {"replies": [*state.replies, socket.recv()]}


graph = StateGraph(State).add_node("grpc", over_grpc).add_node("websocket", over_websocket)
graph.add_edge(START, "grpc").add_edge("grpc", "websocket")
