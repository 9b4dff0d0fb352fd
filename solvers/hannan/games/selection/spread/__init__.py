"""The most spread-out equilibrium: greatest Gini impurity or greatest entropy."""
