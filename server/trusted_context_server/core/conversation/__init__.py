"""A whole agent turn: history and tools in, a provider's request out. Only `formats` knows the providers."""
