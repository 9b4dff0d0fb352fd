"""Live learners, kept in the store."""
