<?xml version="1.0" encoding="UTF-8"?>
<!-- As fastdds.xml, for when ROS is kept to this machine: it then adds a restricted UDP transport itself. -->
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
</profiles>
