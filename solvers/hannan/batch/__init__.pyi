from .solving import solve as solve
