cmake_minimum_required(VERSION 3.16)
project(hpe_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

set(messages msg/Event.msg msg/FollowState.msg msg/Identities.msg msg/Person.msg msg/PersonArray.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)

# rosidl exports NumPy's include folder, which CMake refuses when it is in a virtual environment inside this folder.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_target_properties(${PROJECT_NAME}__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endif()

# ament_python_install_package would clash with the package that rosidl generates under the same name.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE PATTERN *.msg EXCLUDE)
# The package's own are links into msg/, which would dangle once installed.
install(FILES ${messages} DESTINATION ${python_dir}/${PROJECT_NAME}/definitions)

install(PROGRAMS
  scripts/camera_node scripts/fusion_node scripts/hpe scripts/pose_node scripts/shared_pose_node
  examples/follow_person.py examples/go_where_pointed.py examples/print_people.py examples/stop_for_crossing.py
  DESTINATION lib/${PROJECT_NAME}
)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(FILES resource/people.rviz DESTINATION share/${PROJECT_NAME}/resource)
# A wheel leaves the marker out: it has no messages or nodes for ROS to find.
install(FILES resource/${PROJECT_NAME} DESTINATION share/ament_index/resource_index/packages)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # It runs in the build folder. In this one, the source would hide the installed package and its messages.
  ament_add_pytest_test(pytest test TIMEOUT 3600)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
