"""The plots, each a matplotlib Figure made without pyplot."""
