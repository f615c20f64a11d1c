<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's usual transports, with a 16 MB shared-memory segment that holds whole clouds. UDP serves other machines.
     Give this file to your driver as it is. It is also the template of the nodes' own profiles, which
     pcn_ros/ros/dds_profile.py builds from it. -->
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
</profiles>
