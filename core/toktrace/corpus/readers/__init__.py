"""From a stored file to its records: one module for each family of formats."""
