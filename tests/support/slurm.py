"""A real Slurm of one node, in namespaces of its own that have only loopback."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.live import background, wait_until
from support.mpis import MPITRACE, OPEN_MPI, ROOT

# PMIx names a folder in TmpFS after the job's number, which an earlier cluster has had too.
CONFIGURATION = """
ClusterName=test
SlurmctldHost=node1(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
TmpFS={folder}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MpiDefault=pmix
Prolog={scripts}/prolog
Epilog={scripts}/epilog
NodeName=node1 NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=node1 Default=YES
"""

# The resolver finds no IPv4 address on a host whose only one is 127.0.0.1. The daemons end with
# the first process of the PID namespace, which ends with its input.
START = """
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname node1
mount --bind hosts /etc/hosts
mungekey -c -k munge.key
munged -f --key-file munge.key --socket "$PWD/munge.socket" --pid-file munge.pid \\
    --log-file munge.log --seed-file munge.seed
slurmctld -D >/dev/null 2>&1 &
slurmd -D -N node1 >/dev/null 2>&1 &
echo started
read -r _
"""


class Slurm:
    def __init__(self, folder, keeper):
        self.folder, self.keeper = folder, keeper
        self.records = folder / "records"
        self.env = OPEN_MPI.environment(SLURM_CONF=str(folder / "slurm.conf"))

    def inside(self, *command, cwd=None):
        spaces = [f"--{kind}=/proc/{self.keeper}/ns/{name}" for kind, name in NAMESPACES]
        return ["nsenter", *spaces, f"--wd={cwd or self.folder}", *map(str, command)]

    def run(self, *command, cwd=None):
        options = {"env": self.env, "capture_output": True, "text": True, "timeout": 60}
        return subprocess.run(self.inside(*command, cwd=cwd), check=False, **options)

    def wait_until_idle(self):
        wait_until(lambda: self.run("sinfo", "-ho", "%t").stdout == "idle\n", "Slurm is idle")


NAMESPACES = [("net", "net"), ("uts", "uts"), ("mount", "mnt"), ("pid", "pid_for_children")]


def is_installed():
    return all(shutil.which(name) for name in ("munged", "slurmctld", "slurmd", "srun"))


@contextlib.contextmanager
def cluster():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "hosts").write_text("127.0.0.1 localhost node1\n")
        scripts = ROOT / "packaging" / "slurm"
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, scripts=scripts))
        (folder / "mpitrace-slurm.conf").write_text(
            f"MPITRACE={MPITRACE}\nMPITRACE_DIR={folder}/records\nMPITRACE_STATE={folder}/tracers\n"
            "MPITRACE_ALLOW=Exact\n"
        )
        command = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        env = {**os.environ, "SLURM_CONF": str(folder / "slurm.conf")}
        options = {"cwd": folder, "env": env, "stdin": subprocess.PIPE}
        with background([*command, "bash", "-c", START], **options) as keeper:
            try:
                assert keeper.stdout.readline() == "started\n", keeper.stderr.read()
                slurm = Slurm(folder, keeper.pid)
                slurm.wait_until_idle()
                yield slurm
            finally:
                keeper.stdin.close()
                keeper.wait(30)
