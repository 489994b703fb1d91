cmake_minimum_required(VERSION 3.16)
project(tf2_msgs)
include(../stand_in.cmake)
stand_in(geometry_msgs)
