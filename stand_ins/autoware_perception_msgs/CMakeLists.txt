cmake_minimum_required(VERSION 3.16)
project(autoware_perception_msgs)
include(../stand_in.cmake)
stand_in(geometry_msgs std_msgs unique_identifier_msgs)
