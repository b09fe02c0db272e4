"""Reads the fields that a policy declares in a tool's JSON result."""
