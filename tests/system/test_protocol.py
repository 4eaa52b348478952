"""Evaluators by other hands: one that keeps to the protocol, and some that do not."""
import importlib
import os
import random
import socket
import struct
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT
from relay import endpoint

QUIET = ("example3", "mobile.noise=null", "cloud.noise=null")


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proto")
    subprocess.run(
        ["protoc", f"--python_out={folder}", "lagloop.proto"], cwd=ROOT / "proto", check=True
    )
    sys.path.insert(0, str(folder))
    return folder


def await_cloud(lab, *overrides):
    mobile = lab.evaluator("mobile")[1]
    options = ("--mobile", mobile, "--listen", "127.0.0.1:0")
    process, run = lab.start_run(*QUIET, *overrides, options=options)
    return process, run, endpoint(process.stderr.readline().split()[-1])


def test_a_python_evaluator_drives_a_run_and_survives_a_restart(lab, generated):
    process, run, address = await_cloud(lab, "tick=400us")

    def start():
        script = ROOT / "tests/system/python_evaluator.py"
        environment = {**os.environ, "PYTHONPATH": str(generated)}
        return lab.start(script, "cloud", *address, program=sys.executable, env=environment)

    first = start()
    run.wait_for_lines(200)
    first.kill()
    second = start()
    lab.finish(process)
    lab.finish(second)
    assert "link_restored" in run.events()
    assert run.theta == pytest.approx([0.005115249705447973, -0.0015578489246647583], rel=1e-9)


@pytest.mark.parametrize("p", [100, 512, 700])
def test_replies_may_be_grouped_anyhow_beside_long_snapshots_and_unknown_fields(lab, generated, p):
    schema, draw = importlib.import_module("lagloop_pb2"), random.Random(p)
    messages = importlib.import_module("python_evaluator").messages
    overrides = ("problem.A=-1", f"problem.dimension={p}", "cloud.gain=0.5", "cloud.delay=12")
    overrides += (f"start={list(range(p))}", "steps=300")
    process, run, address = await_cloud(lab, *overrides)
    unknown_field = b"\x7a\x88\x27" + bytes(5000)
    with socket.create_connection(address) as link:

        def send(**kind):
            body = draw.choice([b"", unknown_field]) + schema.Message(**kind).SerializeToString()
            link.sendall(struct.pack("<I", len(body)) + body)

        hello = schema.Message(hello={"version": 1, "role": "cloud"}).SerializeToString()
        link.sendall(struct.pack("<I", len(hello)) + hello)
        for message in messages(link.makefile("rb")):
            if message.HasField("setup"):
                send(ready={})
            thetas, k = np.reshape(message.requests.theta, (-1, p)), message.requests.first
            while len(thetas):
                group, thetas = np.split(thetas, [draw.randint(1, len(thetas))])
                state = [7] * draw.choice([0, 512, 1024])
                send(replies={"first": k, "y": -group.ravel(), "state": state})
                k += len(group)
    lab.finish(process)
    assert run.bits == lab.run(*QUIET, *overrides).bits


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


# Just past a power of two, protobuf-c's notes on the numbers take the most room.
@pytest.mark.parametrize("p", [3, 512, 1009, 65521])
def test_a_reply_need_not_be_packed(lab, generated, p):
    schema = importlib.import_module("lagloop_pb2")
    messages = importlib.import_module("python_evaluator").messages
    overrides = ("problem.A=-1", f"problem.dimension={p}", "cloud.gain=0.5", "cloud.delay=2")
    overrides += ("start=1", "steps=4")
    process, run, address = await_cloud(lab, *overrides)
    replies_tag = varint(schema.Message.REPLIES_FIELD_NUMBER << 3 | 2)
    y_tag = varint(schema.Replies.Y_FIELD_NUMBER << 3 | 1)
    with socket.create_connection(address) as link:

        def send(body):
            link.sendall(struct.pack("<I", len(body)) + body)

        send(schema.Message(hello={"version": 1, "role": "cloud"}).SerializeToString())
        for message in messages(link.makefile("rb")):
            if message.HasField("setup"):
                send(schema.Message(ready={}).SerializeToString())
            thetas = np.reshape(message.requests.theta, (-1, p))
            for k, theta in enumerate(thetas, message.requests.first):
                body = schema.Replies(first=k).SerializeToString()
                body += b"".join(y_tag + struct.pack("<d", -x) for x in theta)
                send(replies_tag + varint(len(body)) + body)
    lab.finish(process)
    assert run.bits == lab.run(*QUIET, *overrides).bits


@pytest.mark.parametrize(
    "replies, cause",
    [
        ({"first": -159, "y": [0, 0]}, "were due"),
        ({"first": -160, "y": [0, 0, 0]}, "were due"),
        ({"first": -160, "y": [0] * 1000}, "were due"),
        ({"first": -160, "y": [0, 0], "state": [0] * 1025}, "snapshot"),
        (None, "no answer"),
    ],
)
def test_an_evaluator_that_breaks_the_protocol_is_an_error(lab, generated, replies, cause):
    schema = importlib.import_module("lagloop_pb2")
    messages = importlib.import_module("python_evaluator").messages
    process, run, address = await_cloud(lab, "timeout=1500ms")
    with socket.create_connection(address) as link:

        def send(**kind):
            body = schema.Message(**kind).SerializeToString()
            link.sendall(struct.pack("<I", len(body)) + body)

        send(hello={"version": 1, "role": "cloud"})
        for message in messages(link.makefile("rb")):
            if message.HasField("setup"):
                send(ready={})
            elif message.HasField("requests") and replies:
                send(replies=replies)
                break
        assert cause in lab.finish(process, status=1)[1]
    assert run.end["outcome"] == "failed"
