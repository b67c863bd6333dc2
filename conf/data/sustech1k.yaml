_target_: gsi_lightning.sources.datasets.prepared.Prepared
name: sustech1k
root: null
partition: null # needed: it lists the subjects
silhouette_file: "06-*"
pose_file: "03-*"
fps: 30
protocol:
  listed: subjects
  overall: {probe: '0[1-4]', gallery: 00-nm}
  conditions:
    nm: {probe: 01-nm, gallery: 00-nm}
    bg: {probe: bg, gallery: 00-nm}
    cl: {probe: cl, gallery: 00-nm}
    cr: {probe: cr, gallery: 00-nm}
    ub: {probe: ub, gallery: 00-nm}
    uf: {probe: uf, gallery: 00-nm}
    oc: {probe: oc, gallery: 00-nm}
    nt: {probe: nt, gallery: 00-nm}
