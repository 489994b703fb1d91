"""What people do: posture, gestures, attention, falls and where they are heading."""
