"""lockstep's speed beside that of other programs. docs/benchmarks.md gives the method."""
