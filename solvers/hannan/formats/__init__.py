"""Files, JSON and tables, whatever they hold."""
