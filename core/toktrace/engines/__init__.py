"""The only place that imports a real engine, and only when asked to."""
