"""A single learner's algorithms, options and answers."""
