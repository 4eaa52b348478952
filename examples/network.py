"""A PyTorch network that learns sin(3x), for: lagloop run examples/network.json
--program 'python3 examples/network.py'"""
import os
import struct
import sys
import zlib

import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
parameters = list(model.double().parameters())
p = int(os.environ["LAGLOOP_DIMENSION"])
if p != len(parameters_to_vector(parameters)):
    sys.exit(f"set problem.dimension to {len(parameters_to_vector(parameters))}")
who = [os.environ[f"LAGLOOP_{name}"] for name in ("SEED", "PATH", "ROLE")]
copy = int(os.environ["LAGLOOP_COPY"])
batch = 8 if os.environ["LAGLOOP_ROLE"] == "mobile" else 256

while data := sys.stdin.buffer.read(8 + 8 * p):
    (k,) = struct.unpack_from("<q", data)
    vector_to_parameters(torch.frombuffer(bytearray(data[8:]), dtype=torch.float64), parameters)
    draws = torch.Generator().manual_seed(zlib.crc32(f"{who} {k}".encode(), copy))
    x = 2 * torch.rand(batch, 1, dtype=torch.float64, generator=draws) - 1
    loss = torch.nn.functional.mse_loss(model(x), torch.sin(3 * x))
    f = -parameters_to_vector(torch.autograd.grad(loss, parameters))
    sys.stdout.buffer.write(f.numpy().tobytes() + struct.pack("<d", loss.item()))
    sys.stdout.buffer.flush()
