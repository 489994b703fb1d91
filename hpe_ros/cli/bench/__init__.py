"""`hpe bench`: speed, memory and start-up."""
