"""Text primitives that match the engines: offset alignment, Unicode tables, regular expressions."""
