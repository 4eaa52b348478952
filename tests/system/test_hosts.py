"""Three hosts with addresses of their own run the demo over TLS."""
import subprocess
import sys

from hosts import Host, needs_namespaces

TLS_RECORD = b"\x17\x03\x03"

# Prints the first packets on one of this host's devices.
CAPTURE = """
import socket, sys
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
tap.bind((sys.argv[1], 0))
print(flush=True)
print(b"".join(tap.recv(65536) for _ in range(200)).hex())
"""


def capture(lab, host, device):
    command = [*host.prefix, sys.executable, "-c", CAPTURE, device]
    lab.processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    assert lab.processes[-1].stdout.readline()
    return lab.processes[-1]


@needs_namespaces
def test_a_laptop_a_device_that_dials_in_and_a_cloud_run_the_demo(lab):
    laptop = Host(lab)
    device, cloud = Host(lab, beside=laptop), Host(lab, beside=laptop)
    laptop.join(device, "home", "192.0.2.1/24", "192.0.2.2/24")
    laptop.join(cloud, "internet", "2001:db8::1/64", "2001:db8::2/64")
    captures = [capture(lab, laptop, name) for name in ("home", "internet")]
    lab.call("keygen", "lab.key")
    key = ("--key", "lab.key")

    mobile = lab.start(
        "--connect", "192.0.2.1:7000", *key, program="lagloop-mobile", prefix=device.prefix
    )
    _, address = lab.evaluator("cloud", *key, at="[2001:db8::2]:7000", prefix=cloud.prefix)
    places = ("--listen", "192.0.2.1:7000", "--cloud", address)
    assert "needs a key" in lab.refusal("demo", *places, prefix=laptop.prefix)
    runs = lab.json("demo", *places, *key, prefix=laptop.prefix)["runs"]
    lab.finish(mobile)

    assert [run["stable"] for run in runs[:3]] == [True, False, True]
    for run, delay in zip(runs, (30, 100, 160)):
        assert abs(run["cloud"]["delay"]["median"] - delay) <= 1
    for run in runs:
        assert lab.json("replay", run["folder"])["identical"]
    for process in captures:
        packets = bytes.fromhex(lab.finish(process)[0])
        # In the clear, the set-up message would name the problem's type.
        assert b"linear" not in packets and packets.count(TLS_RECORD) > 50
