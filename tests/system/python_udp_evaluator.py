"""An evaluator over UDP, written from proto/lagloop.proto and docs/protocol.md alone.

    python_udp_evaluator.py ROLE HOST PORT

It dials, and answers a noise-free `linear` problem.
"""
import contextlib
import json
import select
import socket
import struct
import sys

import numpy as np
from google.protobuf.message import DecodeError
from lagloop_pb2 import Datagram, Hello, Message, Ready, Replies


class Evaluator:
    def __init__(self, address):
        self.link = socket.create_connection(address)
        self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.udp = socket.socket(self.link.family, socket.SOCK_DGRAM)
        self.udp.connect(self.link.getpeername())
        self.session, self.is_heard, self.last = None, False, None

    def send(self, **kind):
        body = Message(**kind).SerializeToString()
        self.link.sendall(struct.pack("<I", len(body)) + body)

    def post(self, **kind):
        datagram = Datagram(session=self.session, message=Message(**kind) if kind else None)
        with contextlib.suppress(ConnectionRefusedError):
            self.udp.send(datagram.SerializeToString())

    def take_frame(self):
        """False at the end of the run."""
        header = self.link.recv(4, socket.MSG_WAITALL)
        if not header:
            return False
        size = struct.unpack("<I", header)[0]
        message = Message.FromString(self.link.recv(size, socket.MSG_WAITALL))
        if message.HasField("offer"):
            self.session = message.offer.session
        elif message.HasField("setup"):
            self.matrix = np.array(json.loads(message.setup.assignment)["problem"]["A"])
            self.send(ready=Ready())
        return not message.HasField("goodbye")

    def take_datagram(self):
        try:
            datagram = Datagram.FromString(self.udp.recv(1500))
        except (ConnectionRefusedError, DecodeError):
            return
        if datagram.session != self.session:
            return
        self.is_heard = True
        if datagram.message.HasField("ping"):
            self.post(pong=datagram.message.ping)
        elif datagram.message.HasField("requests"):
            k, theta = datagram.message.requests.first, datagram.message.requests.theta
            if self.last is None or k > self.last.first:
                self.last = Replies(first=k, y=self.matrix @ theta)
            if k == self.last.first:
                self.post(replies=self.last)

    def serve(self, role):
        self.send(hello=Hello(version=1, role=role, takes_datagrams=True))
        while True:
            if self.session and not self.is_heard:
                self.post()
            ready = select.select([self.link, self.udp], [], [], 0.1)[0]
            if self.link in ready and not self.take_frame():
                return
            if self.udp in ready:
                self.take_datagram()


if __name__ == "__main__":
    Evaluator((sys.argv[2], int(sys.argv[3]))).serve(sys.argv[1])
