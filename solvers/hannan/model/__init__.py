"""Plain data and its validation: inputs, options and results. It loads no numba, and is all that a client needs."""
