"""The `hannan` command."""
