"""The tables of `sqlite/schema.py`, which says what their columns hold, and those that only replicas need."""

FIRST_FORMAT = 2  # the formats are numbered as SQLite's

_TABLES = """
CREATE TABLE store (format integer NOT NULL);
CREATE TABLE counters (name text COLLATE "C" PRIMARY KEY, value bigint NOT NULL, checksum bigint NOT NULL);
CREATE TABLE replies (
    position bigint PRIMARY KEY, request_id text COLLATE "C" NOT NULL UNIQUE, digest bytea NOT NULL,
    reply bytea NOT NULL, checksum bigint NOT NULL
);
CREATE TABLE learners (
    learner bigint PRIMARY KEY, name text COLLATE "C" NOT NULL UNIQUE, kind text NOT NULL, rule text NOT NULL,
    created float8 NOT NULL, due float8, accounts text NOT NULL, revision bigint NOT NULL, checksum bigint NOT NULL
) WITH (fillfactor = 50);
CREATE TABLE learner_resources (learner bigint PRIMARY KEY, names text NOT NULL, checksum bigint NOT NULL);
CREATE TABLE learner_settings (learner bigint PRIMARY KEY, settings bytea NOT NULL, checksum bigint NOT NULL);
CREATE TABLE learner_memory (learner bigint PRIMARY KEY, memory bytea NOT NULL, checksum bigint NOT NULL);
ALTER TABLE learner_memory ALTER memory SET STORAGE EXTERNAL;  -- compressing it at each commit would take longer
CREATE TABLE memory_pages (
    learner bigint, page bigint, content bytea NOT NULL, checksum bigint NOT NULL, PRIMARY KEY (learner, page)
) WITH (toast_tuple_target = 8160);
CREATE TABLE request_features (
    learner bigint, decision bigint, content bytea NOT NULL, checksum bigint NOT NULL, PRIMARY KEY (learner, decision)
);
CREATE TABLE dockets (
    learner bigint, decision bigint, lapsed bigint NOT NULL, entry bytea NOT NULL, checksum bigint NOT NULL,
    PRIMARY KEY (learner, decision)
);
CREATE TABLE reward_blocks (
    learner bigint, block bigint, content bytea NOT NULL, checksum bigint NOT NULL, PRIMARY KEY (learner, block)
) WITH (toast_tuple_target = 8160);
CREATE TABLE decisions (
    learner bigint, decision bigint, round bigint NOT NULL, arm bigint NOT NULL, probability float8,
    decided float8 NOT NULL, allowed text, request_id text, draw text, checksum bigint NOT NULL,
    PRIMARY KEY (learner, decision)
);
CREATE TABLE outcomes (
    learner bigint, decision bigint, settled float8 NOT NULL, value float8, consumption text, checksum bigint NOT NULL,
    PRIMARY KEY (learner, decision)
);
CREATE TABLE added_rewards (
    learner bigint, decision bigint, reward float8 NOT NULL, checksum bigint NOT NULL, PRIMARY KEY (learner, decision)
);
CREATE TABLE deleted_learners (learner bigint PRIMARY KEY, checksum bigint NOT NULL);
CREATE TABLE used_ids (name_digest bytea PRIMARY KEY, decision bigint NOT NULL, checksum bigint NOT NULL);
CREATE TABLE jobs (
    number bigint PRIMARY KEY, name text NOT NULL UNIQUE, request_id text UNIQUE, digest bytea, title text NOT NULL,
    kind text NOT NULL, has_tolerance bigint NOT NULL, state text NOT NULL, created float8 NOT NULL, started float8,
    ended float8, crashes bigint NOT NULL, error bytea, size bigint NOT NULL, untidy bigint NOT NULL, owner text,
    runner text, checksum bigint NOT NULL
);
CREATE INDEX ON jobs (state, ended);
CREATE INDEX ON jobs (untidy) WHERE untidy = 1;
CREATE TABLE job_parts (
    job bigint, role text COLLATE "C", position bigint, content bytea NOT NULL, checksum bigint NOT NULL,
    PRIMARY KEY (job, role, position)
);
ALTER TABLE job_parts ALTER content SET STORAGE EXTERNAL;

CREATE TABLE learner_revisions (
    learner bigint, revision bigint,
    touched text NOT NULL,  -- JSON: the numbers of the dockets, the reward blocks and the pages that changed or went
    checksum bigint NOT NULL,
    PRIMARY KEY (learner, revision)
);
CREATE TABLE servers (name text PRIMARY KEY, beat bigint NOT NULL, progress text NOT NULL, checksum bigint NOT NULL);
"""

# The first step makes the first format, and each other the next. A released step never changes.
STEPS = (_TABLES,)
FORMAT = FIRST_FORMAT + len(STEPS) - 1
