"""Runs a command under another kernel: PYTHONPATH=tests python3 -m vm 6.1 uname -r"""

import argparse
import os
import sys

from support.mpis import MPICH_ENV, OPEN_MPI_ENV
from vm import kernels
from vm.machine import Machine

parser = argparse.ArgumentParser(prog="vm", description=__doc__)
parser.add_argument("--read", action="append", default=[], help="share a folder under /tmp")
parser.add_argument("--write", action="append", default=[], help="share a folder for writing")
parser.add_argument("--timeout", type=int, default=600, help="in seconds")
parser.add_argument("kernel", help=kernels.named.__doc__)
parser.add_argument("command", nargs=argparse.REMAINDER)
options = parser.parse_args()

kernel = kernels.named(options.kernel)
with Machine(kernel, readable=[".", *options.read], writable=options.write) as machine:
    env = {**OPEN_MPI_ENV, **MPICH_ENV}
    result = machine.run(options.command, env, os.getcwd(), options.timeout)
sys.stdout.write(result.stdout)
sys.stderr.write(result.stderr)
sys.exit(result.returncode)
