"""The command that stands for a notebook's function: it hands that process its pipes, and waits."""
import json
import os
import socket
import sys

if __name__ == "__main__":
    variables = {key: value for key, value in os.environ.items() if key.startswith("LAGLOOP_")}
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as host:
        host.connect(variables["LAGLOOP_HOST"])
        socket.send_fds(host, [json.dumps([sys.argv[1], variables]).encode()], [0, 1])
        sys.exit(0 if host.recv(1) else 1)
