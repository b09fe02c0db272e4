"""Benchmarks. Each compares things that it times in one run; none is a test."""
