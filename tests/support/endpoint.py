"""A server on loopback with OpenAI's chat-completions API, whose model is a function."""

import json

from tests.support.loopback import Handler, Server


class EndpointDouble:
    """`model(question, text)` gives an answer, a whole reply as a dict, bytes, or a status."""

    def __init__(self, model):
        self.model = model
        self.requests = []
        self._server = Server(self, _Completions)
        self.environment = {
            "REPACKET_READER_URL": f"{self._server.url}/v1",
            "REPACKET_READER_MODEL": "large-one",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop()


class _Completions(Handler):
    def do_POST(self):
        double = self.server.double
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.loads(request["messages"][-1]["content"])["text"]
        question = request["response_format"]["json_schema"]["name"]
        double.requests.append(request | {"text": text, "key": self.headers["Authorization"]})
        said = double.model(question, text) if self.path == "/v1/chat/completions" else 404
        if isinstance(said, int):
            return self.reply(said, b"{}", {"Retry-After-Ms": "1"})
        if not isinstance(said, bytes):
            reply = {"quote": text[:60], "answer": said} if isinstance(said, str) else said
            message = {"role": "assistant", "content": json.dumps(reply)}
            said = json.dumps({"choices": [{"index": 0, "message": message}]}).encode()
        return self.reply(200, said, {"Content-Type": "application/json"})
