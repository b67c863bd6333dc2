_target_: gsi_lightning.sources.datasets.gridds.Gridds
name: gridds
root: null
protocol:
  closed_set: true
  gallery: ["01", "02", "03", "04", "05", "06", "07", "08"]
  validation_walks: ["08"]
