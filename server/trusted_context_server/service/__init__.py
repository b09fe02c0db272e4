"""The compiler as a network service."""
