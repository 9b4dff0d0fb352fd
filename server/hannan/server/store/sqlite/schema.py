"""The store's tables. docs/reference/store.md says how a later release changes them."""

from google.protobuf.message import DecodeError

from hannan.v1.learners_pb2 import Learner

APPLICATION_ID = 0x48414E4E  # "HANN", which marks a database as Hannan's

_LEARNERS = """
CREATE TABLE replies (
    position INTEGER PRIMARY KEY,  -- the bytes recorded so far, by which the oldest are dropped
    request_id TEXT NOT NULL UNIQUE,
    digest BLOB NOT NULL,
    reply BLOB NOT NULL
);
CREATE TABLE learners (
    learner INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    rule TEXT NOT NULL,
    created REAL NOT NULL,  -- every time is in seconds since 1970
    due REAL,  -- no decision expires before this
    accounts TEXT NOT NULL  -- JSON: the ledger in exact decimals, the counts, and the state of the random numbers
);
CREATE TABLE learner_settings (learner INTEGER PRIMARY KEY, resources TEXT NOT NULL, settings BLOB NOT NULL);
CREATE TABLE learner_memory (learner INTEGER PRIMARY KEY, memory BLOB NOT NULL);
CREATE TABLE dockets (  -- the decisions that are pending, or have expired or been cancelled
    learner INTEGER, decision INTEGER, lapsed INTEGER NOT NULL, entry BLOB NOT NULL,
    PRIMARY KEY (learner, decision)
) WITHOUT ROWID;
CREATE TABLE decisions (
    learner INTEGER, decision INTEGER, round INTEGER NOT NULL, arm INTEGER NOT NULL, probability REAL,
    decided REAL NOT NULL,
    PRIMARY KEY (learner, decision)
) WITHOUT ROWID;
CREATE TABLE outcomes (
    learner INTEGER, decision INTEGER, settled REAL NOT NULL,
    value REAL,  -- the reward or the cost; NULL for a cancellation
    consumption TEXT,  -- JSON
    PRIMARY KEY (learner, decision)
) WITHOUT ROWID;
CREATE TABLE deleted_learners (learner INTEGER PRIMARY KEY);  -- whose rows in the last three are yet to be removed
"""

_JOBS = """
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of arrival
    name TEXT NOT NULL UNIQUE,
    request_id TEXT UNIQUE,
    digest BLOB,  -- of the submission, to tell a repeat from another use of its id
    title TEXT NOT NULL,
    kind TEXT NOT NULL,
    has_tolerance INTEGER NOT NULL,
    state TEXT NOT NULL,  -- arriving, queued, running, succeeded, failed, cancelled or deleted
    created REAL NOT NULL,
    started REAL,
    ended REAL,
    crashes INTEGER NOT NULL DEFAULT 0,
    error BLOB,  -- a hannan.v1.Error
    size INTEGER NOT NULL,  -- the bytes of its parts that count towards the limit
    untidy INTEGER NOT NULL DEFAULT 0  -- whether it has parts that are no longer needed
);
CREATE INDEX jobs_by_state ON jobs (state, ended);
CREATE INDEX untidy_jobs ON jobs (untidy) WHERE untidy;
-- A role is task (a hannan.v1.Task), task_data, note, answer (a hannan.v1.Answer) or answer_data.
CREATE TABLE job_parts (
    job INTEGER NOT NULL,
    role TEXT NOT NULL,
    position INTEGER NOT NULL,
    content BLOB NOT NULL,  -- at most 1 MiB
    PRIMARY KEY (job, role, position)
);
"""

_LATE_REWARDS = """
CREATE TABLE reward_blocks (  -- the latest decisions, which may still have rewards; see hannan.live.rewards
    learner INTEGER NOT NULL, block INTEGER NOT NULL, content BLOB NOT NULL,
    PRIMARY KEY (learner, block)
);
CREATE TABLE added_rewards (  -- of the log: the sum of a decision's rewards, but for the one in its outcome
    learner INTEGER, decision INTEGER, reward REAL NOT NULL,
    PRIMARY KEY (learner, decision)
) WITHOUT ROWID;
ALTER TABLE decisions ADD COLUMN allowed TEXT;  -- JSON; NULL if the request barred no arm
ALTER TABLE decisions ADD COLUMN request_id TEXT;
-- From here on, an outcome with a consumption and no value is one whose reward was not known.
CREATE TABLE used_ids (
    name_digest BLOB PRIMARY KEY,  -- of a deleted learner's name; or empty, for every name, after a restore
    decision INTEGER NOT NULL  -- no id up to this one is given out again
) WITHOUT ROWID;
"""

_FEATURES = """
CREATE TABLE memory_pages (  -- the large arrays that learner_memory lists
    learner INTEGER NOT NULL, page INTEGER NOT NULL, content BLOB NOT NULL, checksum INTEGER,
    PRIMARY KEY (learner, page)
);
CREATE TABLE request_features (  -- runs of decisions, each under its last one; see hannan.live.requests
    learner INTEGER NOT NULL, decision INTEGER NOT NULL, content BLOB NOT NULL, checksum INTEGER,
    PRIMARY KEY (learner, decision)
);
ALTER TABLE decisions ADD COLUMN draw TEXT;  -- JSON: the features, the eligible arms and the chance of a skip; or NULL
"""

_REPLICAS = """
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;  -- of learners, jobs and commits
INSERT INTO counters SELECT name, seq FROM sqlite_sequence;
ALTER TABLE learners ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
CREATE TABLE learner_resources (learner INTEGER PRIMARY KEY, names TEXT NOT NULL);  -- JSON; a list reads no settings
INSERT INTO learner_resources SELECT learner, resources FROM learner_settings;
ALTER TABLE learner_settings RENAME TO old_settings;
CREATE TABLE learner_settings (learner INTEGER PRIMARY KEY, settings BLOB NOT NULL);
INSERT INTO learner_settings SELECT learner, settings FROM old_settings;
DROP TABLE old_settings;
ALTER TABLE jobs ADD COLUMN owner TEXT;  -- the name of the token that submitted it
ALTER TABLE jobs ADD COLUMN runner TEXT;  -- the server that receives or runs it
DROP INDEX untidy_jobs;
CREATE INDEX untidy_jobs ON jobs (untidy) WHERE untidy = 1;
"""

_CHECKSUMS = "".join(
    f"ALTER TABLE {table} ADD COLUMN checksum INTEGER;"
    for table in (
        *("counters", "replies", "jobs", "job_parts", "learners", "learner_settings", "learner_memory", "dockets"),
        *(
            "reward_blocks",
            "decisions",
            "outcomes",
            "added_rewards",
            "deleted_learners",
            "used_ids",
            "learner_resources",
        ),
    )
)

# Step n takes a store from format n to format n + 1. A released step never changes.
STEPS = (_LEARNERS + _JOBS, _LATE_REWARDS + _FEATURES + _REPLICAS + _CHECKSUMS)


def names_a_learner(reply: bytes) -> bool:
    """Format 1 kept the reply to a creation, where a learner's names outlived it."""
    try:
        learner = Learner.FromString(reply)
    except DecodeError:
        return False
    return bool(learner.name and learner.WhichOneof("state"))
