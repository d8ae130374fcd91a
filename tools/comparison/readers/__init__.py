"""This package compares lockstep's file readers with Python's."""
