"""The store as one SQLite database in a data folder."""
