_target_: gsi_lightning.sources.datasets.folder.Folder
name: folder
root: null
fps: null # for files without times; 30 if not set
unit: m # m, cm or mm
up: null # the axis that points up; y in 3D and -y in 2D if not set
joints: null # for files that do not name them: a layout such as kinect25, or a list
dimensions: null # 2 reads a third value as confidence
protocol:
  train_share: 0.6
