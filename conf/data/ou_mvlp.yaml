_target_: gsi_lightning.sources.datasets.prepared.Prepared
name: ou_mvlp
root: null
partition: null # optional
silhouette_file: "*"
pose_file: "*"
fps: 25
protocol:
  train_pattern: '(?!0*10307$)\d*[13579]' # the odd numbers, but for the last
  gallery: ["01"]
