"""Instances, the options for solving, simulating and learning them, and the results."""
