"""Questions about a pipeline and a text: round trips, what-ifs, comparisons."""
