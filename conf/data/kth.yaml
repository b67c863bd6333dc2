_target_: gsi_lightning.sources.datasets.kth.Kth
name: kth
root: null
fold: 0 # 0 tests subjects 13-25, and 1 tests subjects 1-12
protocol:
  train_subjects: [[1, 12], [13, 25]]
  gallery: ["d1#1", "d1#2"]
