"""Minus the gradient of Rosenbrock's valley, for: lagloop run examples/rosenbrock.json
--program 'python3 examples/rosenbrock.py'"""
import os
import random
import struct
import sys

p = int(os.environ["LAGLOOP_DIMENSION"])
who = [os.environ[f"LAGLOOP_{name}"] for name in ("SEED", "PATH", "ROLE")]
request, reply = struct.Struct(f"<q{p}d"), struct.Struct(f"<{p + 1}d")

while data := sys.stdin.buffer.read(request.size):
    k, x, y = request.unpack(data)
    # Seeded by the request, so that resume and replay get the same numbers.
    noise = random.Random(f"{who} {k}")
    loss = (1 - x) * (1 - x) + 10 * (y - x * x) * (y - x * x)
    f = [2 * (1 - x) + 40 * x * (y - x * x), -20 * (y - x * x)]
    sys.stdout.buffer.write(reply.pack(*(v + noise.gauss(0, 0.1) for v in f), loss))
    sys.stdout.buffer.flush()
