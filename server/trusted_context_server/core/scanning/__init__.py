"""What the detectors stand on: the one-pass scanner, and copies of a text with its disguises removed."""
