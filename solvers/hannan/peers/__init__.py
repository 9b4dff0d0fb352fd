"""Asking other libraries for cross-checks."""
