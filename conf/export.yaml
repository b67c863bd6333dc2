defaults:
  - export_defaults # from ExportConfig
  - evaluate
  - _self_
