"""The methods that only correlated equilibria use."""
