"""Files that are made on demand and kept for a while."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path


class FileCache:
    """Callers that want the same file share one making. The least recently used are deleted."""

    def __init__(self, folder: Path, *, most_files: int) -> None:
        self._folder = folder
        self._most_files = most_files
        self._entries: OrderedDict[Hashable, tuple[Path, threading.Lock]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, suffix: str, make: Callable[[Path], object]) -> Path:
        """`make` writes the file whole, or raises and leaves none."""
        with self._lock:
            fresh = self._folder / f"{secrets.token_hex(8)}{suffix}", threading.Lock()
            path, making = self._entries.setdefault(key, fresh)
            self._entries.move_to_end(key)
            if len(self._entries) > self._most_files:
                _, (oldest, _) = self._entries.popitem(last=False)
                oldest.unlink(missing_ok=True)
        with making:
            if not path.exists():
                make(path)
        return path
