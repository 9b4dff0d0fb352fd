"""Reading results from files."""
