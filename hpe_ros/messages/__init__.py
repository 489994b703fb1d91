"""Frames from ROS messages, and messages from people. It imports no rclpy, so that bags share it with the nodes."""
