defaults:
  - evaluate
  - _self_

what: onnx # templates or embeddings
out: null
