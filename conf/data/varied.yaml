# Simulated people with varied bodies, clothes, bags, cameras and errors of measurement.
_target_: gsi_lightning.sources.synthetic.varied.Varied
name: varied
subjects: ${gsi.default:varied.subjects}
seed: ${gsi.default:varied.seed}
dimensions: ${gsi.default:varied.dimensions}
protocol:
  gallery: [nm-01, nm-02]
