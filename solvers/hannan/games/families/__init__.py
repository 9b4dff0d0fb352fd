"""Compact games: a few numbers describe a table too large to write down."""
