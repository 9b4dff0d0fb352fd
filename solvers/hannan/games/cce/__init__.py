"""The methods that only coarse correlated equilibria use."""
