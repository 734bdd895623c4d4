"""A name becomes files: a path, a folder, a sample or a hub id."""
