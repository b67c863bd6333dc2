# @package optimizer
schedule: steps
