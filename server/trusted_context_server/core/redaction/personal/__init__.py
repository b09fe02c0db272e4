"""Detectors of personal data: addresses, numbers and names."""
