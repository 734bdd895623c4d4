"""The public face of the library."""
