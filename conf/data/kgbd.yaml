_target_: gsi_lightning.sources.datasets.kgbd.Kgbd
name: kgbd
root: null # downloaded if not set
protocol:
  train_subjects: [[1, 74]]
  gallery: ["1"]
