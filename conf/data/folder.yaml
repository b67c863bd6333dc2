_target_: gsi_lightning.sources.datasets.folder.Folder
name: folder # give each dataset its own, if their subjects share names
root: null
fps: null # the true frame rate, whatever the files say
speed: null # such as 4 for slow motion
unit: null # m, cm, mm, in or ft
up: null # the axis that points up
away: null # the axis that points away from the camera
joints: null # for files that do not name them: a layout such as kinect25, or a list
dimensions: null # 2 never reads a third value as depth
image_size: null # [width, height], for coordinates between 0 and 1
protocol: {} # the default one
