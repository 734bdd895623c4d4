"""The Textual widgets: the panes of the main screen, the chooser and the help."""
