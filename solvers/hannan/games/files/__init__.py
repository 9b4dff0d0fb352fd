"""Games and answers in files: one module a format, and `formats` to choose among them."""
