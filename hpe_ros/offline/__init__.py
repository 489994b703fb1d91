"""The command line, file sources, metrics and benchmark."""
