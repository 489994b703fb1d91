cmake_minimum_required(VERSION 3.16)
project(people_msgs)
include(../stand_in.cmake)
stand_in(geometry_msgs std_msgs)
