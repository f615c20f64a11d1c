# Parameters of the node that gripper.launch.py starts. docs/gripper.md lists them all.
# Copy this file and pass it as params_file:=. The /**/ key applies in any namespace.
/**/gripper_node:
  ros__parameters:
    cup_diameter: 0.01
    method: verified
    model: dgcnn_center
    # To keep only the grasps that a robot can reach from above:
    # up: [0.0, 0.0, 1.0]
    # max_tilt: 0.5
    # To keep only the grasps that can carry the part's weight:
    # mass: 0.1
    # vacuum: 60000
