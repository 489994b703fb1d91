"""The ROS 2 nodes, and what the launch files share."""
