"""Video to skeletons and silhouettes, with PyAV and MediaPipe."""
