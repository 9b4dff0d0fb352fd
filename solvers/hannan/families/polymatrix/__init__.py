"""Polymatrix games."""
