"""Helpers for the tests. The benchmark uses the Spark harness too."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SAMPLES = Path(os.environ.get("PARKA_SAMPLES") or CHECKOUT.parent / "shared" / "samples")
CACHE = Path(os.environ.get("PARKA_CACHE") or Path.home() / ".cache" / "parka").absolute()
