"""The terminal app, the command line and the browser server of toktrace."""
