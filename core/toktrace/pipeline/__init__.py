"""Running the stages: quickly, with a record, and incrementally."""
