"""Choosing among equilibria: by a linear objective, or by how evenly they spread."""
