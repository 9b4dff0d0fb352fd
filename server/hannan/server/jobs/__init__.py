"""Computations that are kept in the store, so that they outlast their call and the server's process."""
