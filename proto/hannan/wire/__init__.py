"""Messages to and from the model, and status codes to and from errors."""
