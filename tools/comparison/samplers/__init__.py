"""The command tools/compare-samplers."""
