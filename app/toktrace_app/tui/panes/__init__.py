"""The widgets of the main screen. Each draws its visible rows from the state."""
