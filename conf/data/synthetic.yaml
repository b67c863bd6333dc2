_target_: gsi_lightning.sources.synthetic.dataset.Synthetic
name: synthetic
subjects: 124
seed: 0
views: paper # the paper's 7, all 11, or a list of degrees
protocol:
  train_share: 0.6
  gallery: [nm-01, nm-02, nm-03, nm-04]
