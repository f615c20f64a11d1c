# Parameters of the nodes that completion.launch.py and `pcn_ros demo` start. docs/nodes.md lists them all.
# Copy this file and pass it as params_file:=. The /**/ keys apply in any namespace.
/**/replay_node:
  ros__parameters:
    loop: true
    rate: 1.0
    wait_for: completed  # so that no scan is played while the model loads

# For a tilted sensor that TF does not have, or one that sees its own robot (docs/robot.md):
# /**:
#   ros__parameters:
#     sensor_pose: [0.3, 0.0, 0.4, 0.0, 0.262, 0.0]
#     ego_box: [-0.5, -0.35, 0.0, 0.5, 0.35, 1.2]

/**/merge_node:
  ros__parameters:
    max_skew: 0.06

/**/segmentation_node:
  ros__parameters:
    model: segmenter
    device: auto
    max_range: 100.0
    ground_clearance: 0.2
    reliability: auto

/**/completion_node:
  ros__parameters:
    model: default
    device: auto
    points: 2048
    min_confidence: 0.0
    track: true
    reliability: auto
    # For another segmenter's clusters:
    # id_field: label
    # ignore_ids: [0]
