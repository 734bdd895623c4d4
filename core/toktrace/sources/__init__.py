"""Find the files that a MODEL argument names: on disk, among the samples, or on the hub."""
