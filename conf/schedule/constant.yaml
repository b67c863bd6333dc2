# @package optimizer
schedule: constant
