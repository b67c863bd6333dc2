_target_: gsi_lightning.sources.datasets.casia_a_c.CasiaC
name: casia_c
root: null # a folder, or the published archive
protocol:
  train_subjects: [[1, 24]]
  gallery: [fn00, fn01]
