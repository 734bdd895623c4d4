"""The version of toktrace."""

__version__ = "0.1.0"
