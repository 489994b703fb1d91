"""From 2D joints to 3D poses, and to where they are in metres."""
