_target_: gsi_lightning.sources.synthetic.dataset.Synthetic
name: synthetic
subjects: ${gsi.default:synthetic.subjects}
seed: ${gsi.default:synthetic.seed}
views: paper # the paper's 7, all 11, or a list of degrees
protocol:
  gallery: [nm-01, nm-02, nm-03, nm-04]
