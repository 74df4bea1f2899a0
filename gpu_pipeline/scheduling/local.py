"""Workers as plain child processes on this machine: no Ray, and quick to start.

They are not started by `multiprocessing`, which would import the caller's `__main__` again.
"""

import ctypes
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing.connection import Connection, Pipe
from typing import Any

from gpu_pipeline.core.system import usable_cores, usable_memory_bytes
from gpu_pipeline.decoding.routes import has_library
from gpu_pipeline.scheduling.hardware import Machine, Slot, are_gpus_hidden
from gpu_pipeline.scheduling.worker import Heartbeat, Worker, WorkerError, WorkerLostError

HEARTBEAT_EVERY_S = 0.25
PR_SET_PDEATHSIG = 1
LARGE_BYTES = 1 << 16


class LocalBackend:
    """Runs workers as child processes of this machine, with its first GPU."""

    def __init__(self, cores: int | None = None) -> None:
        self._machine = Machine(
            host=socket.gethostname(),
            cores=cores or usable_cores(),
            memory_bytes=usable_memory_bytes(),
            gpus=int(has_library("libcuda.so.1") and not are_gpus_hidden()),
        )

    def machines(self) -> dict[str, Machine]:
        return {"local": self._machine}

    def spawn(self, node_id: str, slot: Slot) -> "ChildProcess":
        return ChildProcess()

    def wait(self, processes: Sequence["ChildProcess"], timeout_s: float) -> list["ChildProcess"]:
        wait([process.outcome for process in processes], timeout_s, FIRST_COMPLETED)
        return [process for process in processes if process.outcome.done()]

    def request_room(self, workers: int, *, needs_gpu: bool) -> None:
        """Do nothing: one machine cannot grow."""


class ChildProcess:
    def __init__(self) -> None:
        self.outcome = Future[Any]()
        self._heartbeat = Heartbeat()
        self._connection, theirs = Pipe()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        # The child inherits the blocked signal, so Ctrl-C reaches the driver alone.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                env={"OMP_NUM_THREADS": "1", **os.environ, "PYTHONPATH": path},
                pass_fds=[theirs.fileno()],
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()

    def call(self, method: str, *arguments: object) -> None:
        self.outcome = Future()
        # In a thread, as a frozen child can stop in the middle of a message.
        threading.Thread(target=self._exchange, args=(method, arguments), daemon=True).start()

    def reply(self) -> Any:
        return self.outcome.result()

    def heartbeat(self) -> Heartbeat:
        return self._heartbeat

    def kill(self) -> None:
        self._process.kill()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:  # stuck in the kernel, as on a dead network disk
            return

    def _exchange(self, method: str, arguments: tuple[object, ...]) -> None:
        try:
            _send(self._connection, (method, arguments))
            while isinstance(message := _receive(self._connection), Heartbeat):
                self._heartbeat = message
        except (EOFError, OSError):
            code = self._process.wait()
            how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            message = WorkerLostError(f"died ({how})")
        except Exception as error:  # something that cannot be pickled
            message = _as_worker_error(error)
        if isinstance(message, WorkerError):
            self.outcome.set_exception(message)
        else:
            self.outcome.set_result(message)


def _send(connection: Connection, message: object) -> None:
    """Send large arrays from where they lie. `Connection.send` would make two copies of them."""
    large: list[memoryview] = []

    def is_in_band(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes > LARGE_BYTES:
            large.append(buffer.raw())
        return not is_large

    connection.send((pickle.dumps(message, 5, buffer_callback=is_in_band), len(large)))
    for buffer in large:
        connection.send_bytes(buffer)


def _receive(connection: Connection) -> Any:
    pickled, count = connection.recv()
    return pickle.loads(pickled, buffers=[bytearray(connection.recv_bytes()) for _ in range(count)])


def _as_worker_error(error: Exception) -> WorkerError:
    return WorkerError(f"{type(error).__name__}: {error}")


def _serve(connection: Connection) -> None:
    """Answer the driver's calls until it goes away."""
    if sys.platform == "linux":  # even a worker stuck in native code then ends with its driver
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    worker, sending = Worker(), threading.Lock()

    def send(message: object) -> None:
        try:
            with sending:
                _send(connection, message)
        except OSError:
            os._exit(1)

    def send_heartbeats() -> None:
        while True:
            time.sleep(HEARTBEAT_EVERY_S)
            send(worker.heartbeat())

    threading.Thread(target=send_heartbeats, daemon=True).start()
    while True:
        try:
            method, arguments = _receive(connection)
            send(getattr(worker, method)(*arguments))
        except Exception as error:  # if the driver is gone, this last send ends the process
            send(_as_worker_error(error))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
