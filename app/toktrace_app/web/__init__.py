"""Serving the app to a browser."""
