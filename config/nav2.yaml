# Merge these into your Nav2 parameters. docs/nav2.md explains each choice.
local_costmap:
  local_costmap:
    ros__parameters:
      # Add people_layer to your own list, before the inflation layer.
      plugins: [voxel_layer, people_layer, inflation_layer]
      people_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        max_obstacle_height: 2.5
        observation_sources: people people_clearing
        people:
          topic: /hpe/obstacles
          data_type: PointCloud2
          sensor_frame: base_footprint
          marking: true
          clearing: false
          max_obstacle_height: 2.5
          obstacle_max_range: 9.0
          expected_update_rate: 1.0
        people_clearing:
          topic: /hpe/obstacles_clearing
          data_type: PointCloud2
          sensor_frame: base_footprint
          marking: false
          clearing: true
          max_obstacle_height: 2.5
          raytrace_max_range: 15.0

collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    source_timeout: 1.0
    # Add these to your own lists.
    polygons: [people_stop, people_slow]
    observation_sources: [people]
    people_stop:
      type: circle
      radius: 0.5
      action_type: stop
      min_points: 4
      max_points: 3  # Humble's name for it
    people_slow:
      type: circle
      radius: 1.3
      action_type: slowdown
      slowdown_ratio: 0.4
      min_points: 4
      max_points: 3
    people:
      type: pointcloud
      topic: /hpe/obstacles
      min_height: 0.1
      max_height: 0.5
