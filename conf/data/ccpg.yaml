_target_: gsi_lightning.sources.datasets.prepared.Prepared
name: ccpg
root: null
partition: null # optional
silhouette_file: "*"
pose_file: "*"
fps: 25
protocol:
  train_subjects: [[0, 99]]
  galleries: both
  camera: '[^_]*'
  conditions:
    cl: {probe: '^u0_d0(_bg)?$', gallery: '^(u1_d1|u2_d2|u3_d3)$'}
    up: {probe: '^u3_d3$', gallery: '^u0_d3$'}
    dn: {probe: '^u1_d0$', gallery: '^u1_d1$'}
    bg: {probe: '^u0_d0_bg$', gallery: '^u0_d0$'}
