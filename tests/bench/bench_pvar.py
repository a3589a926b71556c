"""How long `mpitrace pvar read` takes, from its start to its exit."""

import subprocess
import time

from harness import heading, interleave, scratch, show
from support.live import attached
from support.mpis import OPEN_MPI
from support.pvars import UNEXPECTED, held_job, read


def timed(function, *arguments):
    def milliseconds():
        start = time.perf_counter()
        function(*arguments)
        return (time.perf_counter() - start) * 1000

    return milliseconds


def main():
    heading("Reading a performance variable")
    command = OPEN_MPI.launch(3, OPEN_MPI.build("pvar/queues.c"))
    with scratch() as folder, held_job(command, env=OPEN_MPI.environment()) as job:
        assert read(job.pid, UNEXPECTED) == {UNEXPECTED: [0, 500, 0]}
        readings = {"queue": timed(read, job.pid, UNEXPECTED)}
        results = interleave({**readings, "nothing": timed(subprocess.run, ["true"])}, 21)
        show("A queue length, with no tracer", results["queue"], " ms", at_most=50)
        show("Starting any program", results["nothing"], " ms")
        with attached(folder, job.pid) as tracer:
            results = interleave({**readings, "ours": timed(read, job.pid, "mpitrace_*")}, 21)
            tracer.interrupt()
        show("A queue length, with a tracer", results["queue"], " ms", at_most=50)
        show("All of the tracer's variables", results["ours"], " ms")
        job.finish()


if __name__ == "__main__":
    main()
