"""Matrix games, in which the row player pays the column player. Nash equilibria and OPT_LP both come down to one."""
