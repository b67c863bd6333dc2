_target_: gsi_lightning.sources.datasets.casia_b.CasiaB
name: casia_b
root: null
partition: null # optional
form: null # by default, the best one under the root for the representation
views: paper # the paper's 7, all 11, or a list of degrees
protocol:
  train_subjects: [[1, 74]]
  gallery: [nm-01, nm-02, nm-03, nm-04]
