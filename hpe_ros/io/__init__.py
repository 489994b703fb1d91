"""Sources, sinks, bags, rig files and drawing."""
