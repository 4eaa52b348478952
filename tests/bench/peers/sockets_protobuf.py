"""Plain sockets and length-prefixed protobuf."""
import multiprocessing as mp
import select
import socket
from collections import deque

from common import HOST, Evaluator, Run, np, parser
from frame_pb2 import Frame


def encode(step, values):
    body = Frame(step=step, values=values.tobytes()).SerializeToString()
    return len(body).to_bytes(4, "little") + body


class Link:
    def __init__(self, sock, p):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sock, self.frames, self.out = sock, deque(), []
        self.buf, self.used = memoryview(bytearray(8 * p + 65536)), 0

    def fill(self):
        got = self.sock.recv_into(self.buf[self.used :])
        if not got:
            raise EOFError
        buf, at, used = self.buf, 0, self.used + got
        while used - at >= 4:
            end = at + 4 + int.from_bytes(buf[at : at + 4], "little")
            if end > used:
                break
            self.frames.append(Frame.FromString(buf[at + 4 : end]))
            at = end
        if 0 < at < used:
            buf[: used - at] = buf[at:used]
        self.used = used - at

    def flush(self):
        """Reads while the socket is full: sendall() could deadlock on large frames."""
        data = memoryview(b"".join(self.out))
        self.out.clear()
        while data:
            try:
                data = data[self.sock.send(data, socket.MSG_DONTWAIT) :]
            except BlockingIOError:
                if select.select([self.sock], [self.sock], [])[0]:
                    self.fill()


def serve(listener, seed, args):
    link, f = Link(listener.accept()[0], args.p), Evaluator(seed, args.sigma)
    try:
        while True:
            while not link.frames:
                link.fill()
            request = link.frames.popleft()
            link.out.append(encode(request.step, f.evaluate(np.frombuffer(request.values))))
            if not (args.coalesce and link.frames):
                link.flush()
    except (EOFError, ConnectionError):
        pass


def main():
    ap = parser(__doc__)
    ap.add_argument("--coalesce", action="store_true", help="write only before blocking")
    args = ap.parse_args()
    listeners = [socket.create_server((HOST, 0)) for _ in range(args.copies + 1)]
    for seed, listener in enumerate(listeners):
        mp.get_context("fork").Process(
            target=serve, args=(listener, seed, args), daemon=True
        ).start()
    links = [Link(socket.create_connection(s.getsockname()), args.p) for s in listeners]

    def send(n, theta):
        data = encode(n, theta)
        for link in links:
            link.out.append(data)
            if not args.coalesce:
                link.flush()

    def recv(i):
        link = links[i]
        if not link.frames:
            for other in links:
                if other.out:
                    other.flush()
            while not link.frames:
                link.fill()
        return np.frombuffer(link.frames.popleft().values)

    run = Run(args)
    run.drive(send, recv)
    run.report()


if __name__ == "__main__":
    main()
