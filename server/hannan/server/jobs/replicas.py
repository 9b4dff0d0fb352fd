"""Which of the servers that share a store still live, as one of them sees it."""

import json
import secrets

from hannan.runtime.driver import Progress
from hannan.server.store import Database, servers


class Replicas:
    """Another is dead once it has missed enough of this one's beats in a row.

    So an outage of the database, or this server's own freeze, condemns nobody. A wrong verdict costs only work, since
    a server can write a job's answer only while it is its turn.
    """

    def __init__(self, takeover_seconds: float) -> None:
        self.name = secrets.token_hex(8)
        self.progress: dict[int, Progress] = {}  # of the jobs that the others run
        self._patience = takeover_seconds / servers.BEAT_SECONDS
        self._count = 0
        self._heard: dict[str, tuple[int, int]] = {}  # each one's count, and this one's when that was new

    def beat(self, database: Database, progress: dict[int, Progress]) -> None:
        """Call it every BEAT_SECONDS, as the store's work."""
        self._count += 1
        servers.beat(database, self.name, self._count, json.dumps([(n, vars(it)) for n, it in progress.items()]))
        beats, heard = servers.beats(database), {}
        for name, (count, _) in beats.items():
            earlier = self._heard.get(name)
            heard[name] = earlier if earlier and earlier[0] == count else (count, self._count)
            if self._count - heard[name][1] >= self._patience:
                servers.leave(database, name)
        self._heard = heard
        self.progress = {number: Progress(**it) for _, text in beats.values() for number, it in json.loads(text)}

    def living(self, database: Database) -> set[str]:
        return {self.name, *(servers.beats(database) if database.is_shared else ())}
