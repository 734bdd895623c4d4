"""A model's embedding matrices: finding them, reading them, and the rows that look untrained."""
