"""A gRPC server that prints its address, and adds a line to grpc.txt for each call."""

from concurrent.futures import ThreadPoolExecutor

import grpc


def pay(request, context):
    with open("grpc.txt", "ab") as ledger:
        ledger.write(request + b"\n")
    return b"ok"


server = grpc.server(ThreadPoolExecutor(2))
methods = {"Pay": grpc.unary_unary_rpc_method_handler(pay)}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Ledger", methods)])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(f"127.0.0.1:{port}", flush=True)
server.wait_for_termination()
