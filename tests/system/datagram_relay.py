"""A NAT on loopback: it passes one port's TCP and UDP on, and lets in only answers."""
import contextlib
import select
import socket
import threading

from relay import Relay, endpoint


class DatagramRelay(Relay):
    """`outward` and `inward` turn a datagram into the list of those that go on in its place."""

    def __init__(self, target, outward=lambda data: [data], inward=lambda data: [data]):
        super().__init__(target)
        self.outward, self.inward, self.datagrams = outward, inward, []
        self.inside = socket.socket(type=socket.SOCK_DGRAM)
        self.inside.bind(endpoint(self.address))
        self.mappings, self.is_open = {}, True
        self.thread = threading.Thread(target=self.carry)
        self.thread.start()

    def outside_for(self, sender):
        if sender not in self.mappings:
            self.mappings[sender] = socket.socket(type=socket.SOCK_DGRAM)
            self.mappings[sender].connect(endpoint(self.target))
        return self.mappings[sender]

    def carry(self):
        while self.is_open:
            senders = {outside: sender for sender, outside in self.mappings.items()}
            for ready in select.select([self.inside, *senders], [], [], 0.05)[0]:
                with contextlib.suppress(ConnectionRefusedError, BlockingIOError):
                    data, sender = ready.recvfrom(65536, socket.MSG_DONTWAIT)
                    self.datagrams.append(data)
                    if self.partitioned:
                        continue
                    if ready is self.inside:
                        for each in self.outward(data):
                            self.outside_for(sender).send(each)
                    else:
                        for each in self.inward(data):
                            self.inside.sendto(each, senders[ready])

    def __exit__(self, *_):
        self.is_open = False
        self.thread.join()
        for each in self.inside, *self.mappings.values():
            each.close()
        super().__exit__()
