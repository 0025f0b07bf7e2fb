"""Benchmarks of SQL. Each module's `run(setting)` gives an Outcome."""
