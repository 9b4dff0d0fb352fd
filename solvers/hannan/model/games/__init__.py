"""Games, the options of a solve, and its results."""
