# @package optimizer
schedule: cosine
