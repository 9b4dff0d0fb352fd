"""Numerical methods that know nothing of games."""
