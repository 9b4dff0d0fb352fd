"""Symmetric games."""
