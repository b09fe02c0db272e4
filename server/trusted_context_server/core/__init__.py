"""The compiler: values in, values out. No transport, clock, files or telemetry."""
