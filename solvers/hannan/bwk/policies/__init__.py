"""The policies. Each module has a State, and `start`, `revise`, `choose` and `learn`; see step.py."""
