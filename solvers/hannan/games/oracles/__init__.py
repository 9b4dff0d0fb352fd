"""A game as an oracle: given everyone's mixed strategies, each player's expected value for each of its actions.

Strategies and values are flat arrays, in which player i's actions are `starts[i]:starts[i + 1]`. Each family's module has
a `Layout` of arrays, and three steps that make one evaluation: `prepare`, then `fill` for each part (on any core, each
part writing its own output), then `gather`. `oracle.py` puts them behind one interface.
"""
