"""One module a command, each with a `command`. `hannan.cli.app` lists them."""
