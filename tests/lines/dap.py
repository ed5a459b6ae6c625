"""A client of the Debug Adapter Protocol, as an IDE has one."""

import itertools
import json
import socket


class Client:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self._stream, self._numbers = self._socket.makefile("rwb"), itertools.count(1)
        self._unread = []

    def close(self):
        self._stream.close()
        self._socket.close()

    def attach(self, file, lines):
        self.request("initialize", adapterID="debugpy", pathFormat="path", linesStartAt1=True)
        self._send("attach", {"justMyCode": True})
        self.event("initialized")
        points = [{"line": line} for line in lines]
        self.request("setBreakpoints", source={"path": str(file)}, breakpoints=points)
        self.request("configurationDone")

    def next_stop(self):
        """Waits for a breakpoint, continues, and returns the function and its locals there."""
        thread = self.event("stopped")["threadId"]
        frame = self.request("stackTrace", threadId=thread)["stackFrames"][0]
        scope = self.request("scopes", frameId=frame["id"])["scopes"][0]
        found = self.request("variables", variablesReference=scope["variablesReference"])
        self._send("continue", {"threadId": thread})
        return frame["name"], {each["name"]: each["value"] for each in found["variables"]}

    def request(self, command, **arguments):
        number = self._send(command, arguments)
        response = self._next(lambda message: message.get("request_seq") == number)
        assert response["success"], response
        return response.get("body")

    def event(self, name):
        return self._next(lambda message: message.get("event") == name).get("body")

    def _send(self, command, arguments):
        number = next(self._numbers)
        request = {"seq": number, "type": "request", "command": command, "arguments": arguments}
        body = json.dumps(request).encode()
        self._stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._stream.flush()
        return number

    def _next(self, is_wanted):
        while not (found := next(filter(is_wanted, self._unread), None)):
            length = int(self._stream.readline().split(b":")[1])
            self._stream.readline()
            self._unread.append(json.loads(self._stream.read(length)))
        self._unread.remove(found)
        return found
