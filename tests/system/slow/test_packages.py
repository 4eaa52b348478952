"""The Debian packages, unpacked outside the checkout. tests/bare-debian.sh installs them."""
import gzip
import re
import shlex
import subprocess

import pytest
import yaml
from harness import ROOT


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def packages():
    subprocess.run([ROOT / "deploy/package.sh"], check=True)
    return {path.name.split("_")[0]: path for path in ROOT.glob("build-package/*.deb")}


@pytest.fixture(scope="module")
def usr(packages, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    for package in packages.values():
        output("dpkg-deb", "--extract", package, root)
    return root / "usr"


def test_the_mobile_package_stands_alone(packages):
    needs = {
        name: output("dpkg-deb", "--field", path, "Depends") for name, path in packages.items()
    }
    assert "libuv" in needs["lagloop-mobile"]
    assert not re.search("lagloop|lapack|blas|microhttpd", needs["lagloop-mobile"])
    assert all(name in needs["lagloop"] for name in ("lagloop-mobile", "lapack", "microhttpd"))


def test_the_packaged_programs_find_each_other(lab, usr):
    lab.call("run", "example3", "-o", "out", program=usr / "bin/lagloop")
    assert (lab.folder / "out/theta.f64").read_bytes() == lab.run("example3").bits
    assert (lab.folder / "out/report.html").exists()


def test_each_program_and_command_has_a_man_page_with_its_options(lab, usr):
    commands = re.findall(r"^  (\w+) ", lab.call("--help")[0], re.M)
    topics = [(path.name,) for path in usr.glob("bin/*")] + [("lagloop", each) for each in commands]
    assert len(topics) == len(list(usr.glob("share/man/man1/*"))) > 10
    for program, *words in topics:
        path = usr / f"share/man/man1/{'-'.join([program, *words])}.1.gz"
        page = gzip.decompress(path.read_bytes()).decode().replace("\\-", "-")
        assert f".SH NAME\n{path.name.split('.')[0]} - " in page
        for option in re.findall("--[a-z-]+", output(usr / "bin" / program, *words, "--help")):
            assert option in page


def test_the_compose_file_is_valid_and_the_programs_know_its_options(usr):
    config = output("/usr/bin/docker-compose", "-f", ROOT / "deploy/compose.yaml", "config")
    services = yaml.safe_load(config)["services"]
    for name in ("coordinator", "mobile", "cloud"):
        program, *words = shlex.split(services[name]["command"])
        output(usr / "bin" / program, *words, "--help")  # the words before --help are parsed
    assert services["netem"]["command"] == "lagloop-shape on eth0 7000 delay 160ms"
