_target_: gsi_lightning.sources.datasets.casia_a_c.CasiaA
name: casia_a
root: null # a folder, or the published archive
fold: 0 # 0 tests the last ten people in name order, and 1 tests the first ten
views: all # or a list of degrees; 0 is from the side
protocol:
  train_subjects: [[fyc, wl], [wq, zyf]]
  gallery: ["1", "2"]
