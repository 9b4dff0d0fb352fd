"""Congestion games."""
