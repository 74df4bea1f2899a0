"""The only place that starts or joins Ray.

Left to its defaults, Ray listens on the network and asks cloud metadata addresses where it runs,
even with usage statistics off. The settings here keep a local Ray on loopback and silent.
"""

import importlib
import logging
import os
import secrets
import shutil
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gpu_pipeline.core.errors import UsageError

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, on Linux too
# Keeps the machine's other users out. Ray reads it once in a process, so it is made once.
PRIVATE_TOKEN = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}

# Only results pass through the store, and one is in flight for each worker.
OBJECT_STORE_BYTES_PER_CORE = 128 << 20


@contextmanager
def ray_session(address: str | None, *, cores: int) -> Iterator[dict[str, str]]:
    """Join the cluster at `address`, or start a private Ray with that many cores.

    Yields the environment variables that each worker has to set. A Ray that the calling program
    has already started is used as it is and left running.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield {}
    elif address:
        with _cluster(address):
            yield {}
    else:
        with _private_ray(cores):
            yield {"HOME": str(Path.home())}  # credentials and caches


def make_private_home() -> Path:
    """A home for Ray's own processes. With this file in it they ask no metadata address."""
    home = Path(tempfile.mkdtemp(prefix="highlights-ray-"))
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return home


@contextmanager
def _private_ray(cores: int) -> Iterator[None]:
    with _environment(QUIET | LOOPBACK | PRIVATE_TOKEN), ExitStack() as stack:
        import ray

        if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
            raise UsageError(
                "Ray was imported before highlights could keep it off the network; import it "
                "later, start it yourself, or set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0"
            )
        home = make_private_home()
        stack.callback(shutil.rmtree, home, ignore_errors=True)  # last: a process may yet read it
        stack.callback(_shut_down, home)
        with _environment({"PYTHONUSERBASE": site.getuserbase(), "HOME": str(home)}):
            _connect(
                "local",
                include_dashboard=False,
                num_cpus=cores,
                object_store_memory=min(cores, 16) * OBJECT_STORE_BYTES_PER_CORE,
            )
        yield


def _shut_down(home: Path) -> None:
    """Also end the processes that Ray loses track of when it is stopped while still starting."""
    import ray

    psutil = importlib.import_module("psutil")  # Ray ships it
    started = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.environ().get("HOME") == str(home):
                started += [child, *child.children(recursive=True)]
    try:
        ray.shutdown()
    finally:
        for process in started:
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    is_loopback = address != "auto" and _peer_of(address) in ("127.0.0.1", "::1")
    with ExitStack() as stack:
        stack.enter_context(_environment(QUIET | LOOPBACK if is_loopback else QUIET))
        import ray

        try:
            _connect(address)
        except (ConnectionError, ray.exceptions.RayError) as error:
            raise UsageError(f"cannot join the Ray cluster at {address}: {error}") from error
        stack.callback(ray.shutdown)
        yield


def _peer_of(address: str) -> str:
    """Fails within seconds on a wrong address, where Ray would keep trying for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if "://" in address or not parts.hostname or not parts.port:
            raise ValueError("write auto, or the head node's HOST:PORT (usually port 6379)")
        with socket.create_connection((parts.hostname, parts.port), timeout=10) as connection:
            return str(connection.getpeername()[0])
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Ray cluster at {address}: {error}") from error


def _connect(address: str, **options: Any) -> None:
    import ray

    ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False, **options)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
