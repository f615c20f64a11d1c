<?xml version="1.0" encoding="UTF-8"?>
<!-- The nodes' profile for Fast DDS 3: ../fastdds.xml, with readers that ask again at once for what they lost.
     It has no UDP: when ROS is kept to this machine, it adds a restricted transport itself. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>pcn_ros_shm</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="pcn_ros" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>pcn_ros_shm</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
  <data_reader profile_name="pcn_ros_reader" is_default_profile="true">
    <times>
      <heartbeat_response_delay><sec>0</sec><nanosec>0</nanosec></heartbeat_response_delay>
    </times>
  </data_reader>
</profiles>
