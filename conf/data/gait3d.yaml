_target_: gsi_lightning.sources.datasets.prepared.Prepared
name: gait3d
root: null
partition: null # needed: it lists the subjects and the probes
silhouette_file: "*"
pose_file: "*"
fps: 25
protocol:
  listed: probes
  galleries: pooled
