"""The store's tables. docs/store.md says how a later release changes them."""

APPLICATION_ID = 0x48414E4E  # "HANN", which marks a database as Hannan's

_LEARNERS = """
CREATE TABLE replies (
    position INTEGER PRIMARY KEY,  -- the bytes recorded so far, by which the oldest are dropped
    request_id TEXT NOT NULL UNIQUE,
    digest BLOB NOT NULL,
    reply BLOB NOT NULL
);
"""

_JOBS = """
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of arrival
    name TEXT NOT NULL UNIQUE,
    request_id TEXT UNIQUE,
    digest BLOB,  -- of the submission, to tell a repeat from another use of its id
    title TEXT NOT NULL,
    kind TEXT NOT NULL,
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

# Step n takes a store from format n to format n + 1. A released step never changes.
STEPS = (_LEARNERS + _JOBS,)
