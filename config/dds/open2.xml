<?xml version="1.0" encoding="UTF-8"?>
<!-- The nodes' profile for Fast DDS 2: ../fastdds.xml, with readers that ask again at once for what they lost. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>pcn_ros_shm</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>pcn_ros_udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="pcn_ros" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>pcn_ros_shm</transport_id>
        <transport_id>pcn_ros_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
  <data_reader profile_name="pcn_ros_reader" is_default_profile="true">
    <times>
      <heartbeatResponseDelay><sec>0</sec><nanosec>0</nanosec></heartbeatResponseDelay>
    </times>
  </data_reader>
</profiles>
