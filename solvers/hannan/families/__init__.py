"""A game as an oracle: given everyone's mixed strategies, each player's expected value for each of its actions.

Strategies and values are flat arrays, in which player i's actions are `starts[i]:starts[i + 1]`. `oracle.py` puts the
families behind one interface. Each family's module has:

- `lay_out`, which returns its `Layout` of arrays, the number of parts in an evaluation, and roughly its operations;
- the steps of an evaluation: `prepare`, then `fill` for each part (on any core, writing its own output), then `gather`;
- `extremes`, bounds on each player's values, and perhaps `statistics` of an answer.
"""
