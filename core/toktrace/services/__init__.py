"""The use cases that the fronts call: one module for each command or part of the app."""
