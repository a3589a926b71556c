"""Types the commands of a page of the manual, as a user who may use sudo."""

import re
import shutil
from dataclasses import dataclass

from support.mpis import MPITRACE, OPEN_MPI_ENV, ROOT
from support.nodes import ALICE, cluster

DOCS = ROOT / "docs"
STATUS = "status of the command:"
SETUP = f"""
    cp /etc/passwd passwd && echo "demo:*:{ALICE}:{ALICE}::$PWD/work:/bin/sh" >> passwd
    printf '%s\\n' 'Defaults !fqdn, env_keep += OMPI_*' 'demo ALL=NOPASSWD: ALL' > sudoers
    echo "127.0.0.1 localhost $(hostname)" > hosts
    for name in passwd sudoers hosts; do mount --bind $name /etc/$name; done
    for name in mpicc mpirun; do ln -s /usr/bin/$name.openmpi $name; done
"""


@dataclass
class Step:
    command: str
    output: str
    status: int = 0


def shown_steps(page):
    """The commands of its `console` blocks, each with the output that it shows."""
    blocks = re.findall(r"(?ms)^```console\n(.*?)^```", page.read_text())
    return [Step(*part.split("\n", 1)) for part in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]


def run_steps(page):
    commands = [step.command for step in shown_steps(page)]
    # Output goes to a file, because a command in the background would keep a pipe open.
    lines = ["exec > ../output 2>&1"]
    for command in commands:
        lines += [command, f'status=$?; echo "{STATUS}$status"; (exit $status)']
    with cluster() as make_node:
        node = make_node("node1")
        node.share(MPITRACE)
        node.run(["sh", "-ec", f"{SETUP} touch output; chown {ALICE} output"])
        work = shutil.copytree(DOCS / "examples", node.workplace("work"), dirs_exist_ok=True)
        shutil.chown(work, ALICE)
        env = {**OPEN_MPI_ENV, "OMPI_MCA_rmaps_base_oversubscribe": "1", "LANG": "C.UTF-8"}
        env["PATH"] = f"{node.folder}:/usr/bin:/bin"
        node.run(["bash", "-c", "\n".join([*lines, "true"])], ALICE, work, env=env)
        parts = re.split(rf"{STATUS}(\d+)\n", (node.folder / "output").read_text())
    return [Step(*step) for step in zip(commands, parts[::2], map(int, parts[1::2]))]
