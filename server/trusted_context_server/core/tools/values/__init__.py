"""What counts as one value, and where it stands whole in a text."""
