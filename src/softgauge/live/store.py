"""The SQLite file that outlives the service. Any thread or process may open it; one service may run on it."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from softgauge.errors import InputError

FORMAT = 1
APPLICATION = 0x53474C56
TABLES = "SELECT count(*) FROM sqlite_master"
EVENT = "INSERT INTO events (time, sensor, text) VALUES (?, ?, ?)"


def now() -> int:
    return time.time_ns() // 1000


class Store:
    """Use it in a `with`, which explains SQLite's errors and closes every thread's connection."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._own, self._connections = threading.local(), list[sqlite3.Connection]()

    def __enter__(self) -> Store:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._prepare()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        for connection in self._connections:
            connection.close()
        if isinstance(error, sqlite3.Error):
            raise InputError(
                f"{self.path} cannot be used: {error}. Check the disk and the file's permissions; "
                "if it is damaged, restore it from a copy."
            ) from error

    @property
    def db(self) -> sqlite3.Connection:
        if not hasattr(self._own, "db"):
            db = sqlite3.connect(self.path, timeout=20, isolation_level=None, check_same_thread=False)
            self._connections.append(db)
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA journal_size_limit = 67108864")
            self._own.db = db
        return self._own.db

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of it is on the disk when this ends, or none of it is."""
        with self.db as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def value(self, query: str, *given: Any) -> Any:
        row = self.db.execute(query, given).fetchone()
        return None if row is None else row[0]

    def model_file(self, model: str) -> Path:
        return self.path.with_name(f"{self.path.name}.models") / f"{model}.json"

    def _prepare(self) -> None:
        if not self.value(TABLES):
            self.db.execute("PRAGMA journal_mode = WAL")
            with self.transaction() as db:
                if not self.value(TABLES):  # another process may have come first
                    for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";"):
                        db.execute(statement)
                    db.execute(f"PRAGMA application_id = {APPLICATION}")
                    db.execute(f"PRAGMA user_version = {FORMAT}")
        if self.value("PRAGMA application_id") != APPLICATION:
            raise InputError(f"{self.path} is another program's database. Give store another name.")
        if self.value("PRAGMA user_version") > FORMAT:
            raise InputError(f"{self.path} was written by a newer softgauge. Upgrade this one.")


@contextmanager
def sole_service(store: Path) -> Iterator[None]:
    """The lock is SQLite's, on an empty file: it works on every system, and dies with its process."""
    with closing(sqlite3.connect(f"{store}.lock", timeout=0.5, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise InputError(
                f"Another service is already running on {store}. Stop it, or give this one another store."
            ) from error
        yield


def is_served(store: Path) -> bool:
    if not Path(f"{store}.lock").exists():
        return False
    with closing(sqlite3.connect(f"{store}.lock", timeout=0)) as lock:
        try:
            lock.execute(TABLES)
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
