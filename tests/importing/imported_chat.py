"""A chat with its own mock model, on a free port. Running this file makes service.db."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"index": 0, "message": {"role": "assistant", "content": "Hello."}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": "1", "model": "m", "choices": [choice]}).encode())

    def log_message(self, *args):
        pass


server = HTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
model = ChatOpenAI(model="m", api_key="dummy", base_url=f"http://127.0.0.1:{server.server_port}/v1")


def chat(state):
    return {"messages": [model.invoke(state["messages"])]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")

if __name__ == "__main__":
    with SqliteSaver.from_conn_string("service.db") as saver:
        graph.compile(saver).invoke({"messages": ["hi"]}, {"configurable": {"thread_id": "t1"}})
