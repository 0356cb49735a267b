"""Two test hosts, "alpha" and "beta", as namespaces on this machine.

    from hosts_support import Hosts

    @each_mpi
    def test_it(takt, build, mpi):
        hosts = Hosts(takt.folder, mpi)
        takt.execute(*hosts.enter(), TAKT, "run", "-o", takt.new_profile(), "--",
                     *hosts.launch(4), program)

Each has its own host name, boot id, TMPDIR and /dev/shm. They share all other files, and a network
that reaches nothing outside. The launcher runs on alpha, and reaches beta through a stand-in for
ssh that passes on no variable.
"""
import os
import shlex
import subprocess

import pytest
from conftest import require

NAMES = ("alpha", "beta")

# Open MPI uses no loopback device between hosts, so it gets a bridge that leads nowhere.
# Both hosts answer at alpha's address. Beta's only tells the launcher that it is another host.
DEVICE = "between"
ADDRESSES = {"alpha": "198.51.100.1", "beta": "198.51.100.2"}

SETTINGS = {
    "OMPI_MCA_plm": "rsh",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_btl_tcp_if_include": DEVICE,
    "OMPI_MCA_oob_tcp_if_include": DEVICE,
    "UCX_TLS": "self,sysv",
}

# MPICH 4.0 can hang in MPI_Finalize over TCP, and its transport shares memory only where the boot
# ids agree. It reads them as numbers and takt as text, so these differ for takt alone.
BOOT_IDS = {"alpha": "abcdef01-2345-4678-9abc-def012345678",
            "beta": "ABCDEF01-2345-4678-9ABC-DEF012345678"}


def quote(words):
    return shlex.join(map(str, words))


class Hosts:
    """`env` maps a host to variables for all that runs there, as a login would set them. `prefix`
    maps one to words that go before all that runs there, such as `unshare --time`."""

    def __init__(self, folder, mpi, env=None, prefix=None):
        for program in "unshare", "ip", "mount", "hostname":
            require(program)
        probe = "ip link add name probe type bridge && mount -t sysfs sysfs /sys"
        if subprocess.run(["unshare", "-rmun", "sh", "-c", probe], capture_output=True).returncode:
            pytest.skip("this machine allows no user namespace with a network of its own")
        self.mpi = mpi
        self.folder = folder / "hosts"
        temporary = self.folder / "tmp"
        temporary.mkdir(parents=True)
        (self.folder / "names").write_text(
            "127.0.0.1 localhost\n" + "".join(f"{ADDRESSES[name]} {name}\n" for name in NAMES))
        common = {name: value for name, value in os.environ.items()
                  if name == "PATH" or name.endswith("SAN_OPTIONS")}
        common.update(mpi.env, **SETTINGS, HOME=self.folder, TMPDIR=temporary,
                      OMPI_MCA_orte_tmpdir_base=temporary)
        for name in NAMES:
            own = self.folder / name
            self.temporary(name).mkdir(parents=True)
            (own / "shm").mkdir()
            (own / "boot_id").write_text(BOOT_IDS[name] + "\n")
            variables = [f"{key}={value}"
                         for key, value in {**common, **(env or {}).get(name, {})}.items()]
            mounts = {own / "tmp": temporary, own / "shm": "/dev/shm",
                      own / "boot_id": "/proc/sys/kernel/random/boot_id"}
            self._script(own / "login", f"hostname {name}",
                         *(quote(["mount", "--bind", *pair]) for pair in mounts.items()),
                         quote(["exec", "env", "-i", *variables, *(prefix or {}).get(name, [])])
                         + ' "$@"')
        self._script(self.folder / "network", "ip link set lo up",
                     f"ip link add name {DEVICE} up type bridge",
                     f"ip address add {ADDRESSES['alpha']}/24 dev {DEVICE}",
                     "mount -t sysfs sysfs /sys",
                     quote(["mount", "--bind", self.folder / "names", "/etc/hosts"]),
                     'exec "$@"')
        self._script(self.folder / "shell",
                     'while [ "${1#-}" != "$1" ]; do shift; done', 'host=$1', 'shift',
                     quote(["cd", self.folder]),
                     'exec env -i PATH="$PATH" unshare -mu "$host/login" sh -c "$*"')

    @staticmethod
    def _script(path, *lines):
        path.write_text("\n".join(["#!/bin/sh", "set -e", *lines, ""]))
        path.chmod(0o755)

    def temporary(self, name):
        """A host's TMPDIR, as seen from outside."""
        return self.folder / name / "tmp"

    def enter(self, name="alpha"):
        """The words that go before a command to run it on a host, with only that host's variables.
        Each use makes a network of its own."""
        return ["unshare", "-rmun", self.folder / "network", self.folder / name / "login"]

    def launch(self, ranks):
        """The words that go before a program to start its ranks, the first half on alpha."""
        slots = f"alpha:{ranks - ranks // 2},beta:{ranks // 2}"
        shell = self.folder / "shell"
        if self.mpi.name == "mpich":
            flags = ["-launcher", "rsh", "-launcher-exec", shell, "-hosts", slots]
        else:
            flags = ["--mca", "plm_rsh_agent", shell, "--host", slots]
        return [self.mpi.tool("mpirun"), *flags, "-n", str(ranks)]


def messages(result):
    """The lines of a launch's standard error. Open MPI sets its remote shell's process group from
    both sides of a fork, and complains whenever the child's exec comes first."""
    return [line for line in result.stderr.splitlines() if "plm:rsh: Warning: setpgid" not in line]
