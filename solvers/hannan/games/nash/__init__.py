"""Methods that find Nash equilibria, which are CEs and CCEs too."""
