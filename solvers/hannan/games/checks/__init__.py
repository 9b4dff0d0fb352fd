"""Cross-checks by cvxpy and nashpy. They share no code with the solvers, since a shared bug would go unseen.

A peer's answer is only evidence. A check disagrees when that evidence, verified here, refutes a claim of ours.
"""
