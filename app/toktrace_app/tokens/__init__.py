"""What the app and the page both show of each token: its label, role, marks and mask."""
