"""The questions that the app asks. Each is a list of choices, which one widget shows."""
