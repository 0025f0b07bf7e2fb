"""Parka and Apache Hudi on the same tables."""
