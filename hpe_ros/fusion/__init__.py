"""Several cameras, one list of people."""
