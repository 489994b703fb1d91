"""Identity, motion, and stage III: the kinematic fit."""
