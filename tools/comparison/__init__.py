"""This package measures lockstep's speed and quality. docs/ gives the methods."""
