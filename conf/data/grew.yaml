_target_: gsi_lightning.sources.datasets.prepared.Prepared
name: grew
root: null
partition: null # optional
silhouette_file: "*"
pose_file: "*"
fps: 30
protocol:
  train_pattern: '.*train'
  gallery: ["01"] # This is the local substitute, whose probes are 02.
  secret: "03"
  galleries: pooled
