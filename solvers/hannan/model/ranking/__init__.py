"""Results to rank, the options, and the ranking."""
