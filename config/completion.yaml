# Parameters of the nodes that completion.launch.py and `pcn_ros demo` start. docs/nodes.md lists them all.
# Copy this file and pass it as params_file:=. The /**/ keys hold under any namespace.
/**/replay_node:
  ros__parameters:
    loop: true
    rate: 1.0
    wait_for: completed  # so that no scan is played while the model loads

/**/segmentation_node:
  ros__parameters:
    max_range: 100.0
    ground_clearance: 0.2
    reliability: auto

/**/completion_node:
  ros__parameters:
    model: default
    device: auto
    points: 2048
    reliability: auto
    # For another segmenter's clusters:
    # id_field: label
    # ignore_ids: [0]
