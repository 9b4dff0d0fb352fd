"""Traffic assignment: the Wardrop equilibrium and the system optimum of a road network."""
