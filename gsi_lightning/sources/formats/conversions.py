"""Files that hold motion but are not read, each with the way to convert it."""

CONVERSIONS = {
    ".c3d": (
        "C3D holds markers on the skin, which are not the joints; compute the joint centres in "
        "your motion capture software or in OpenSim, and export them as TRC or CSV under names "
        "such as left_knee"
    ),
    ".bvh": (
        "BVH holds the joints' rotations, not their positions; export world positions as CSV, as "
        "bvh2csv of the package bvhtoolbox does, and list its joints in order with data.joints"
    ),
    ".h5": "HDF5 is not read; export CSV, which DeepLabCut does with its option save_as_csv",
}
