"""What a report calls the datasets, conditions and models that the package knows."""

TITLES = {
    "casia_a": "CASIA-A",
    "casia_b": "CASIA-B",
    "casia_c": "CASIA-C",
    "ccpg": "CCPG",
    "gait3d": "Gait3D",
    "grew": "GREW",
    "gridds": "GRIDDS",
    "kgbd": "KGBD",
    "kth": "KTH",
    "ou_mvlp": "OU-MVLP",
    "sustech1k": "SUSTech1K",
    "gei": "GEI",
    "gsi_joints": "GSI-Joints",
    "gsi_lines": "GSI-Lines",
    "gsi_parts": "GSI-Joints",
    "deepgaitv2": "DeepGaitV2",
    "gaitbase": "GaitBase",
    "gaitbase_small": "small GaitBase",
    "gaitgraph2": "GaitGraph2",
    "geinet": "GEINet",
    "skeletongait": "SkeletonGait",
}

INPUTS = {
    "gei": "Gait Energy Images",
    "gsi_joints": "Gait Skeleton Images of joints",
    "gsi_lines": "Gait Skeleton Images of lines",
    "gsi_parts": "Gait Skeleton Images of joints",
    "joint_sequence": "sequences of joints",
    "silhouettes": "sequences of silhouettes",
    "skeleton_maps": "sequences of skeleton maps",
}
"""What a representation gives its backbone."""

AS_IN_CASIA_B = {"nm": "normal walking", "bg": "with a bag", "cl": "in a coat or other clothes"}
CONDITIONS = {
    "synthetic": AS_IN_CASIA_B,
    "demo": AS_IN_CASIA_B,
    "varied": AS_IN_CASIA_B | {"vw": "before a camera that has moved"},
    "casia_b": AS_IN_CASIA_B,
    "casia_c": {
        "fn": "at a normal pace",
        "fs": "slowly",
        "fq": "quickly",
        "fb": "with a bag",
    },
    "kth": {
        "d1": "outdoors, from the side",
        "d2": "outdoors, from an oblique angle",
        "d3": "outdoors, in other clothes",
        "d4": "indoors",
    },
    "ccpg": {
        "cl": "with all clothes changed",
        "up": "with the top changed",
        "dn": "with the trousers changed",
        "bg": "with a bag",
    },
    "sustech1k": {
        **AS_IN_CASIA_B,
        "cr": "carrying something",
        "ub": "with an umbrella",
        "uf": "in a uniform",
        "oc": "partly hidden",
        "nt": "at night",
    },
}
"""For each dataset, how people walked in each of its conditions."""


def title_of(name: str) -> str:
    """A name that the package does not know stays as it is."""
    return TITLES.get(name, name)
