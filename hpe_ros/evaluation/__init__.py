"""`hpe eval`: scores on labelled data."""
