recipe:
  seed: 0
  precision: bf16-mixed
  checkpoint_every: 1000
  task: segmentation
  model:
    widths:
    - 32
    - 32
    - 64
    - 64
    - 96
    depths:
    - 1
    - 1
    - 2
    - 2
    - 2
    threshold: 0.2
  pillars:
    steps: 26000
    batch: 6
    learning_rate: 0.002
    weight_decay: 0.05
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
