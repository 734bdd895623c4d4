"""The terminal app: it draws a session with Textual, and turns keys and clicks into actions."""
