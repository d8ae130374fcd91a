"""Measurements of lockstep's speed and quality. docs/ gives the methods."""
