"""Stage I: 2D joints for everyone in the image."""
