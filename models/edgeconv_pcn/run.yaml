recipe:
  seed: 0
  precision: bf16-mixed
  checkpoint_every: 500
  network:
    encoder: dgcnn
    voxels: inception
    decoder: interpolating
    outputs:
    - coarse
    - middle
    - fine
    autoencoder: false
    input_points: 128
    coarse_points: 128
    points: 2048
    code: 256
    fold_width: 64
    neighbours: 10
    primary_capsules: 64
    latent_capsules: 16
    capsule_size: 32
  shape:
    steps: 2500
    batch: 24
    learning_rate: 0.004
    weight_decay: 0.03
  staged: false
  emd: true
  emd_points: 128
  probes: 256
  stretch: 0.3
  share: 1
  pretext: none
  pretext_steps: 0.1
  pose_from: default
data:
  format: 1
  classes:
  - declined
  - car
  - van
  - truck
  - bus
  - pedestrian
  - cyclist
  labels: computed by the pcn_ros simulator
  shards: 80
  streets: 4000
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
