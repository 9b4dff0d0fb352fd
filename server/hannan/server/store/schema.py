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

# Step n takes a store from format n to format n + 1. A released step never changes.
STEPS = (_LEARNERS,)
