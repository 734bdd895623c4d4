"""What every other folder needs: errors, components, cancelling, reading and writing files."""
