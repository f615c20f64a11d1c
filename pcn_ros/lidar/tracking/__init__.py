"""Multi-object tracking. Start at `tracker.py`.

| module       | job                                                                    |
| ------------ | ---------------------------------------------------------------------- |
| tracker      | the main loop, and when a track begins and ends                        |
| config       | the tuning                                                             |
| detections   | the tracker's input, one row for each cluster                          |
| tracks       | the tracker's state, one row for each track; its prediction and update |
| kalman       | the Kalman filter for boxes                                            |
| ego_motion   | the sensor's motion between two scans, and scene changes               |
| association  | which cluster belongs to which track, and which clusters are hits      |
| assignment   | gating and one-to-one matching, the first step of association          |
| motion       | velocity over the ground, standing still, and the published box        |
| voting       | a track's heading, class and shape                                     |
| accumulation | the points that earlier scans measured on a track                      |

In array shapes, T counts tracks, C clusters and P the points of a generated shape. A box is the x y z of its centre,
length, width, height and yaw.
"""
