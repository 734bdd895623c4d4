"""The JSON trace file: its schema, and writing, reading and replaying it."""
