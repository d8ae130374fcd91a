"""lockstep's readers against those of Python."""
