recipe:
  seed: 0
  precision: bf16-mixed
  checkpoint_every: 500
  start_from: default
  clutter_weight: 0.4
  model:
    classes:
    - declined
    - car
    - van
    - truck
    - bus
    - pedestrian
    - cyclist
    min_points: 10
    input_points: 128
    threshold: 0.3
    pose:
      first_width: 48
      width: 128
      code: 320
      depth: 2
    shape:
      width: 64
      code: 320
      depth: 2
      patches: 128
    surroundings:
      width: 192
      depth: 2
      candidate_threshold: 0.04
      threshold: 0.5
      people:
        network: 0.2
        segmenter: 1.0
        points: 2.0
        bias: -0.1
  pose:
    steps: 3500
    batch: 512
    learning_rate: 0.0007
    weight_decay: 0.03
  shape:
    steps: 400
    batch: 96
    learning_rate: 0.0004
    weight_decay: 0.03
  surroundings:
    steps: 5000
    batch: 512
    learning_rate: 0.002
    weight_decay: 0.1
  segmenter: segmenter
data:
  format: 2
  classes:
  - declined
  - car
  - van
  - truck
  - bus
  - pedestrian
  - cyclist
  labels: computed by the pcn_ros simulator, and for the real scans from their own
    boxes
  shards: 80
  streets: 1600
  seed: 0
  meshes:
  - bus/chrono_citybus.ply
  - bus/gazebo_bus.ply
  - car/chrono_audi.ply
  - car/chrono_cherokee.ply
  - car/chrono_patrol.ply
  - car/chrono_sedan.ply
  - car/chrono_uaz469.ply
  - car/comrade_compact.ply
  - car/comrade_coupe.ply
  - car/comrade_hatchback.ply
  - car/comrade_offroad.ply
  - car/comrade_sedan.ply
  - car/comrade_sport.ply
  - car/comrade_suv.ply
  - car/comrade_wagon.ply
  - car/gazebo_hatchback.ply
  - car/gazebo_prius_hybrid.ply
  - car/gazebo_suv.ply
  - car/sk_130.ply
  - car/sk_beetle.ply
  - person/sk_nathan_walking_0.ply
  - person/sk_nathan_walking_1.ply
  - person/sk_nathan_walking_2.ply
  - person/sk_nathan_walking_3.ply
  - pickup/comrade_pickup.ply
  - pickup/gazebo_pickup.ply
  - truck/chrono_truck.ply
  - truck/gazebo_ambulance.ply
  - truck/gazebo_fire_truck.ply
  - van/chrono_microbus.ply
  - van/chrono_uazbus.ply
  - van/comrade_minivan.ply
  scans:
    pandaset_001: 4
    pandaset_002: 38
    pandaset_003: 2
    pandaset_gt_002: 19
    pandaset_singles: 3
