"""Test hosts: network namespaces inside a user namespace, so that they need no privilege."""
import os
import subprocess

import pytest

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
FIRST_HOST = ("unshare", "--user", "--map-root-user", "--net")


def succeeds_on_a_new_host(command):
    run = subprocess.run([*FIRST_HOST, *command.split()], env={"PATH": PATH}, capture_output=True)
    return run.returncode == 0


needs_namespaces = pytest.mark.skipif(
    not succeeds_on_a_new_host("ip link set lo up"),
    reason="this system allows no user namespaces",
)


class Host:
    """It lasts until the lab closes. `prefix` runs a command on it."""

    def __init__(self, lab, beside=None):
        make = (*beside.prefix, "unshare", "--net") if beside else FIRST_HOST
        holder = subprocess.Popen(
            [*make, "sh", "-c", "echo; exec sleep 900"], stdout=subprocess.PIPE
        )
        lab.processes.append(holder)
        assert holder.stdout.readline()
        self.pid = holder.pid
        self.prefix = (
            "nsenter",
            f"--target={self.pid}",
            "--user",
            "--preserve-credentials",
            "--net",
        )

    def run(self, command):
        subprocess.run([*self.prefix, *command.split()], env={"PATH": PATH}, check=True)

    def join(self, other, device, address, other_address):
        self.run(f"ip link add name {device} type veth peer name {device} netns {other.pid}")
        for host, own in ((self, address), (other, other_address)):
            host.run(f"ip address add {own} dev {device} {'nodad' * (':' in own)}")
            host.run(f"ip link set dev {device} up")
