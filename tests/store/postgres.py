"""A real PostgreSQL server on a free loopback port, and the choice of store for the tests that run on either."""

import contextlib
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from pathlib import Path

chosen = None  # the Cluster that stands in for every data folder, under `pytest --postgres`


class Cluster:
    """Its own crash loses nothing even if it never `syncs`, which is far quicker."""

    def __init__(self, folder, port, syncs):
        self._syncs = syncs
        self._folder, self.port, self._password = Path(folder), port, secrets.token_hex()
        self._databases, self._spare = {}, []
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        assert any(found), (
            "PostgreSQL's server is not installed: install the package postgresql, or put initdb on the path"
        )
        self._programs = Path([path for path in found if path][-1]).parent
        self._account = {}
        (self._folder / "password").write_text(self._password)
        if os.geteuid() == 0:  # as which PostgreSQL refuses to run
            import pwd

            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self._folder, self._folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        self._run(
            "initdb", "-U", "hannan", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N"
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync={int(self._syncs)}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def crash(self):
        """It stops with no checkpoint, and so recovers from its log when it starts."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def address(self, key):
        """Of the database for this key, which is made when it is first asked for."""
        import psycopg

        server = f"postgresql://hannan:{self._password}@127.0.0.1:{self.port}"
        if (name := self._databases.get(str(key))) is None:
            is_new = not self._spare
            name = self._databases[str(key)] = f"store_{len(self._databases)}" if is_new else self._spare.pop()
            with psycopg.connect(f"{server}/{'postgres' if is_new else name}", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}" if is_new else "DROP SCHEMA IF EXISTS hannan CASCADE")
        return f"{server}/{name}"

    def release(self, folder):
        """Use again the databases of the keys in this folder, since each has hundreds of files to make and remove."""
        self._spare += [self._databases.pop(key) for key in list(self._databases) if Path(key).is_relative_to(folder)]

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._account)
        assert done.returncode == 0, done.stdout + done.stderr


@contextlib.contextmanager
def cluster(syncs=False):
    parent = "/tmp" if os.geteuid() == 0 else None  # root's own TMPDIR may be closed to the account that runs it
    with tempfile.TemporaryDirectory(dir=parent) as folder, reserved_port() as port:
        (server := Cluster(folder, port, syncs)).start()
        try:
            yield server
        finally:
            server.crash()


@contextlib.contextmanager
def reserved_port():
    """A loopback port that a server can listen on, and that nothing else is given between two servers."""
    with socket.socket() as keeper:
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.bind(("127.0.0.1", 0))
        yield keeper.getsockname()[1]


def store_for(folder):
    """The `store` setting that goes with a data folder."""
    return chosen and chosen.address(folder)


def release(folder):
    if chosen is not None:
        chosen.release(folder)


def place_of(folder):
    return store_for(folder) or str(folder)


def query(folder, statement):
    """Look at a store, or meddle with it, behind its server's back."""
    if chosen is None:
        with contextlib.closing(sqlite3.connect(folder / "hannan.db", isolation_level=None)) as database:
            return database.execute(statement).fetchall()
    import psycopg

    with psycopg.connect(store_for(folder), options="-c search_path=hannan") as database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else []
