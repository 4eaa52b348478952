"""A TCP relay on loopback that can record, cut and partition the links through it."""
import contextlib
import socket
import threading


def endpoint(address):
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return "127.0.0.1:%d" % probe.getsockname()[1]


class Relay:
    def __init__(self, target):
        self.target, self.seen = target, bytearray()
        self.cut_after = None  # bytes still to pass before the link is cut
        self.partitioned, self.sockets, self.swallowing = False, [], set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = "127.0.0.1:%d" % self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.join(self.listener.accept()[0])

    def join(self, near):
        try:
            if self.partitioned:
                raise ConnectionRefusedError
            far = socket.create_connection(endpoint(self.target))
        except OSError:
            return near.close()
        for pair in (near, far), (far, near):
            pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.sockets.append(pair[0])
            threading.Thread(target=self.pump, args=pair, daemon=True).start()

    def pump(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if source in self.swallowing:
                    continue
                allowed = self.cut_after
                if allowed is not None and allowed < len(data):
                    self.cut_after = None
                    sink.sendall(data[:allowed])
                    break
                if allowed is not None:
                    self.cut_after = allowed - len(data)
                self.seen += data
                sink.sendall(data)
        if source not in self.swallowing:
            self.hang_up(source, sink)

    def partition(self):
        """Present links go silent for good, and new ones are refused until heal()."""
        self.partitioned = True
        self.swallowing.update(self.sockets)

    def heal(self):
        self.partitioned = False

    @staticmethod
    def hang_up(*sockets):
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up(self.listener, *self.sockets)
        for each in self.listener, *self.sockets:
            each.close()
