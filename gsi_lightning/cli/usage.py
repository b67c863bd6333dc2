"""The help texts, kept apart so that printing them imports nothing."""

_FILES = """\
Skeleton files are read like the model's training data, unless told otherwise:
  data.joints=kinect25 data.unit=mm data.up=-y data.fps=60 data.dimensions=2
  data.away=-z data.speed=4 data.image_size=[1920,1080]
track=2 takes one of the people in a file, and pose_estimator=MODULE.CLASS reads videos.
A model with classes of your own needs plugins=[MODULE]."""

COMMANDS = {
    "train": """\
Train a model, and score it on subjects that it never saw.

  gsi train representation=gsi_joints radius=8
  gsi train experiment=gsi_plus data=kgbd data.root=PATH
  gsi train experiment=gaitbase data=gait3d data.root=PATH data.partition=Gait3D.json
  gsi train -m representation=gsi_joints,gsi_lines size=4,8 seed=0,1,2
  gsi train -m +sweep=rendering hydra/launcher=joblib

data            synthetic, varied, kgbd, kth, casia_a, casia_b, casia_c, gridds, folder,
                ou_mvlp, gait3d, grew, ccpg or sustech1k;
                several as data=[a,b] data.a.root=PATH ...
representation  gsi_joints, gsi_lines, gei, ... or a list of them to fuse
experiment      gsi_plus, gei_plus, hybrid, body_size, paper_casia_b, paper_gridds,
                gaitbase, deepgaitv2, skeletongait or gaitgraph2
backbone        geinet, patch_net or pretrained
loss            cross_entropy, triplet, contrastive, arcface, or a list of them to add up
optimizer       adamw, adam or sgd, with schedule=cosine, constant, steps or one_cycle
--config-dir    a folder with configs for classes of your own
hydra.run.dir   the run's folder; the same one again resumes the run
--cfg job       prints every setting""",
    "evaluate": """\
Score a checkpoint, or another model's embeddings.

  gsi evaluate checkpoint=RUN/checkpoints/best.ckpt [data=NAME] [data.root=PATH]
      [by_branch=true] [adapt=gallery|train] [plugins=[MODULE]]
  gsi evaluate embeddings=FILE.npz data=casia_b [data.views=all] [distance=euclidean]""",
    "prepare": """\
Extract poses and cycles into the cache, and say how well that went.

  gsi prepare data=kth data.root=PATH [representation=gei] [workers=N]
  gsi prepare -m data=casia_b data.root=PATH shards=8 'shard=range(8)' \\
      hydra/launcher=submitit_slurm""",
    "render": """\
Show what the model sees in a video or skeleton file.

  gsi render FILE [out=FOLDER] [radius=8] [thickness=8] [heading=auto] [scale=metric]
      [tilt=remove] [occluded=keep] [track=2] [pose_model=PATH] [pose_estimator=MODULE.CLASS]
      [data.joints=kinect25] [data.unit=mm] [data.up=-y] [data.fps=60] [data.speed=4]""",
    "report": """\
Compare any runs and sweeps on one page.

  gsi report FOLDER... [out=FOLDER]""",
    "adapt": f"""\
Adapt a model to another sensor, from walks that need no names.

  gsi adapt checkpoint=CKPT WALK... [out=adapted.ckpt]

{_FILES}""",
    "enroll": f"""\
Add walks to a gallery, list it, or remove a person from it.

  gsi enroll gallery=FILE person=NAME WALK... [person=OTHER WALK...]
  gsi enroll gallery=FILE FOLDER                    (<person>/<walk>, or a manifest.csv)
  gsi enroll gallery=FILE                           (lists it)
  gsi enroll gallery=FILE remove=NAME [remove=OTHER]

checkpoint=CKPT takes a model of your own in place of the built-in one.
{_FILES}""",
    "identify": f"""\
Rank the enrolled people for each walk.

  gsi identify gallery=FILE WALK... [top=3] [format=table|json]
      [false_accept=0.01 | threshold=0.4 | closed_set=true] [adapt=false]
      [explain=FOLDER] [video=FOLDER]

checkpoint=CKPT is needed if the gallery was made with a model of your own.
{_FILES}""",
    "export": """\
Write a model as ONNX, or a dataset's templates, embeddings or gait cycles.

  gsi export checkpoint=CKPT [out=model.onnx]
  gsi export checkpoint=CKPT what=templates|embeddings [out=PATH] [data=NAME] [data.root=PATH]
      [plugins=[MODULE]]
  gsi export what=cycles data=NAME [data.root=PATH] [out=cycles.csv]""",
}


def overview() -> str:
    lines = [f"  {name:9} {text.splitlines()[0]}" for name, text in COMMANDS.items()]
    return "\n".join(
        ["usage: gsi COMMAND [key=value ...]", "", *lines, "", "More: gsi COMMAND --help"]
    )
