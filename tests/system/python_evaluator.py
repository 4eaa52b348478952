"""An evaluator written from proto/lagloop.proto and docs/protocol.md alone.

    python_evaluator.py ROLE HOST PORT

It answers a noise-free `linear` problem. Its snapshot counts the requests that it has answered.
"""
import json
import socket
import struct
import sys

import numpy as np
from lagloop_pb2 import Hello, Message, Ready, Replies


def messages(stream):
    while header := stream.read(4):
        yield Message.FromString(stream.read(*struct.unpack("<I", header)))


def serve(link, role):
    def send(**kind):
        body = Message(**kind).SerializeToString()
        link.sendall(struct.pack("<I", len(body)) + body)

    send(hello=Hello(version=1, role=role))
    for message in messages(link.makefile("rb")):
        kind = message.WhichOneof("kind")
        if kind == "setup":
            setup = message.setup
            matrix = np.array(json.loads(setup.assignment)["problem"]["A"])
            answered = setup.state[0] if setup.state else 0
            assert answered == setup.next_request - setup.first_request
            send(ready=Ready())
        elif kind == "requests":
            thetas = np.reshape(message.requests.theta, (-1, setup.dimension))
            for k, theta in enumerate(thetas, message.requests.first):
                answered += 1
                send(replies=Replies(first=k, y=matrix @ theta, state=[answered]))
        elif kind == "ping":
            send(pong=message.ping)
        elif kind == "goodbye":
            return


if __name__ == "__main__":
    with socket.create_connection((sys.argv[2], int(sys.argv[3]))) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        serve(link, sys.argv[1])
