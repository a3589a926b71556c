"""A thread that is older than MPI sets a handler for SIGSEGV, and reads a pending buffer."""

import faulthandler
import signal
import sys
import threading

data = bytearray(5000)
posted = threading.Event()


def read_early():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    posted.wait(*map(int, sys.argv[1:]))
    faulthandler.enable()
    print(data[4999] + data[3000])  # the fault


thread = threading.Thread(target=read_early)
thread.start()

from mpi4py import MPI  # noqa: E402

request = MPI.COMM_SELF.Irecv(memoryview(data)[:4999], 0)
posted.set()
thread.join()
print(data[4999])
MPI.COMM_SELF.Send(bytes(1), 0)
request.Wait()
