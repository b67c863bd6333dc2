# What `make train` uses: simulated people in five views, also with a bag and in other clothes.
_target_: gsi_lightning.sources.synthetic.demo.Demo
name: demo
subjects: ${gsi.default:demo.subjects}
seed: ${gsi.default:demo.seed}
views: all # or some of 0, 45, 90, 135 and 180 degrees
protocol:
  train_share: 0.67
  gallery: [nm-01, nm-02]
