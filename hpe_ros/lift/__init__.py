"""Stage II: 3D poses, and where they are in metres."""
