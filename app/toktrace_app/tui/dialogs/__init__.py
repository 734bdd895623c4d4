"""Screens that ask one question. They are imported when first opened."""
