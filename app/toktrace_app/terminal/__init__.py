"""Token text and tables as Rich renderables, shared by the app and the command line."""
