"""What the node publishes, one file a consumer."""
