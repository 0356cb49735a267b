"""A real Slurm with the nodes "alpha" and "beta", in namespaces of its own.

Its network has only the loopback device, and its daemons end with the namespace's first process.
"""
import contextlib
import os
import shutil
import subprocess
import time

import pytest
from conftest import TIMEOUT, require

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"

CONFIGURATION = """
ClusterName=test
SlurmctldHost=login(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
SlurmdParameters=config_overrides
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/control.pid
SlurmdPidFile={folder}/%n.pid
NodeName=alpha NodeAddr=127.0.0.1 Port=7001 CPUs=8
NodeName=beta NodeAddr=127.0.0.1 Port=7002 CPUs=8
PartitionName=all Nodes=alpha,beta Default=YES State=UP
"""

START = """
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # With no second address, getaddrinfo finds nothing for Slurm.
hostname login
mount --bind names /etc/hosts
mkdir state alpha beta
slurmctld -D &
for node in alpha beta; do
    unshare -u sh -c "hostname $node; exec slurmd -D -N $node" &
done
echo started >&2
read -r line
"""


@contextlib.contextmanager
def slurm_cluster(folder):
    """Gives the words that go before a command to run it on the login node."""
    for program in "unshare", "nsenter", "srun", "sbatch", "sinfo":
        require(program)
    for program in "slurmctld", "slurmd", "ip":
        if not shutil.which(program, path=PATH):
            pytest.skip(f"{program} is not installed")
    unshare = ["unshare", "-mun", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("Slurm's daemons need root, with the right to make namespaces")
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    (folder / "names").write_text("127.0.0.1 localhost login alpha beta\n")
    setting = f"SLURM_CONF={folder}/slurm.conf"
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(
            ["env", "-i", setting, f"PATH={PATH}", *unshare, "sh", "-ec", START], cwd=folder,
            stdin=subprocess.PIPE, stdout=output, stderr=output) as cluster:
        spaces = f"/proc/{cluster.pid}/ns"
        enter = ["nsenter", f"--mount={spaces}/mnt", f"--uts={spaces}/uts", f"--net={spaces}/net",
                 f"--pid={spaces}/pid_for_children", "--wd=.", "env", setting]

        def is_ready():
            return "started\n" in log.read_text() and subprocess.run(
                [*enter, "sinfo", "-h", "-o", "%D %t"], capture_output=True).stdout == b"2 idle\n"

        deadline = time.monotonic() + TIMEOUT
        while not is_ready():
            assert cluster.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield enter
