cmake_minimum_required(VERSION 3.16)
project(bond)
include(../stand_in.cmake)
stand_in(std_msgs)
