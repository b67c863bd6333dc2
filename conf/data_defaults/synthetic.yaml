# @package _global_
# The first run should take three minutes at most, on an old laptop too.
trainer:
  max_epochs: 1
