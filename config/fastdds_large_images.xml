<?xml version="1.0" encoding="UTF-8"?>
<!--
  For the process that PUBLISHES images: export FASTRTPS_DEFAULT_PROFILES_FILE=<this file>
  From Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE.

  Fast DDS's own shared-memory segment is 512 kB, so a 1080p image overruns it and is lost or sent again.
  This makes it 13 MiB, which holds two such images. For larger ones, scale both sizes.

  It adds no UDP transport, because on Humble that would get past ROS_LOCALHOST_ONLY.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <!-- Used when ROS is kept to localhost, which turns the built-in transports off. -->
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>13631488</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <!-- Otherwise the built-in segment is used, which is twice this. -->
      <sendSocketBufferSize>6815744</sendSocketBufferSize>
    </rtps>
  </participant>
</profiles>
