"""The best and worst equilibria of players who are alike, by an LP over count vectors.

Averaging an equilibrium over the permutations within each group gives another, with the same mean of any quantity that
treats a group's players alike. So one variable for each count vector is enough, with one set of constraints for each
group (Papadimitriou and Roughgarden, "Computing correlated equilibria in multi-player games", 2008).
"""
