"""The audit of training data: faults are detected in every row, and explained for one."""
