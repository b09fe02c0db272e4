"""Between the contract's messages, their JSON and the core's values."""
