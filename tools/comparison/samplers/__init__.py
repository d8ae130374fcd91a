"""This package implements tools/compare-samplers."""
