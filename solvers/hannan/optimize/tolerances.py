"""What counts as rounding, and what as huge. A rounding is relative to the size of the numbers that it comes from.

The cross-checks have their own, on purpose. The default tolerance on a gap is `RELATIVE_TOLERANCE`, among the options.
"""

# Two numbers this close are a tie that rounding broke:
GIVEN_TIE = 2.0**-50  # as the user gave them
COMPUTED_TIE = 2.0**-48  # if each took a few operations to compute

# What float64 may lose of:
LEVEL_ROUNDING = 2.0**-49  # two players' sum, which is constant if it varies by no more
SUM_ROUNDING = 2.0**-48  # a short sum, such as the players' total or a strategy's cost
GAIN_ROUNDING = 2.0**-46  # a deviation's gain, which the certificate allows beyond the default tolerance

# In ordinary differences:
EXACT_GAP = 1e-14  # a minimax solution with this gap is as good as float64 can make it
PENALTY = 1e3  # a greater difference is a penalty, and says nothing of the ordinary ones
ILL_SCALED = 1e5  # beside a greater entry, tiny probabilities matter and Gram matrices are lost in rounding
