"""The help texts, kept apart so that printing them imports nothing."""

_FILES = """\
A WALK is a video, a skeleton file, a folder of silhouettes, or a folder that holds such walks.
Skeleton files are read as the model's training data was. Where yours differ, say how:
  data.joints=kinect25 data.unit=mm data.up=-y data.fps=60 data.dimensions=2
  data.away=-z data.speed=4 data.image_size=[1920,1080]
track=2 picks one of several people in a file; gsi render shows their numbers.
pose_estimator=MODULE.CLASS reads videos with a pose estimator of your own.
plugins=[MODULE] imports your own classes, for a model that uses them."""

COMMANDS = {
    "train": """\
Train a model, and score it on subjects that it never saw.

  gsi train representation=gsi_joints radius=8
  gsi train experiment=gsi_plus data=kgbd data.root=PATH
  gsi train experiment=gaitbase data=gait3d data.root=PATH data.partition=Gait3D.json
  gsi train -m representation=gsi_joints,gsi_lines size=4,8 seed=0,1,2
  gsi train -m +sweep=rendering hydra/launcher=joblib

data            the dataset: synthetic, varied, kgbd, kth, casia_a, casia_b, casia_c, gridds,
                ou_mvlp, gait3d, grew, ccpg, sustech1k, or folder for your own recordings;
                several as data=[a,b] data.a.root=PATH ...
experiment      a preset for a whole model: gsi_plus, gei_plus, hybrid, body_size,
                paper_casia_b, paper_gridds, gaitbase, deepgaitv2, skeletongait or gaitgraph2
representation  the model's input: gsi_joints or gsi_lines (Gait Skeleton Images),
                gei (Gait Energy Image), ... or a list of them to combine
backbone        the network: geinet, patch_net or pretrained
loss            cross_entropy, triplet, contrastive, arcface, or a list of them to add up
optimizer       adamw, adam or sgd, with schedule=cosine, constant, steps or one_cycle
hydra.run.dir   the run's folder; giving the same one again resumes the run
-m              runs a sweep: one job for each combination of the comma-separated values
--config-dir    a folder with config files for classes of your own
--cfg job       prints every setting, and trains nothing""",
    "evaluate": """\
Score a checkpoint, or another model's embeddings.

  gsi evaluate checkpoint=RUN/checkpoints/best.ckpt [data=NAME] [data.root=PATH]
      [by_branch=true] [adapt=gallery|train] [plugins=[MODULE]]
  gsi evaluate embeddings=FILE.npz data=casia_b [data.views=all] [distance=euclidean]

checkpoint  a checkpoint, a run's folder, or builtin for the built-in model
data        the dataset to score on; by default the one that the model was trained with
by_branch   also scores each branch of the model alone, and the model without it
adapt       first adapts the model to the gallery's or the training walks, without their labels
plugins     modules to import, for a model that uses classes of your own""",
    "prepare": """\
Extract a dataset's poses and gait cycles into the cache, and list the walks that fail.

  gsi prepare data=kth data.root=PATH [representation=gei] [workers=N]
  gsi prepare -m data=casia_b data.root=PATH shards=8 'shard=range(8)' \\
      hydra/launcher=submitit_slurm

gsi train does this by itself for whatever the cache lacks, and takes the same keys.
The second example divides the files among eight jobs on a Slurm cluster.""",
    "render": """\
Draw the poses, gait cycles and templates that are found in one recording.

  gsi render FILE [out=FOLDER] [radius=8] [thickness=8] [heading=auto] [scale=metric]
      [tilt=remove] [occluded=keep] [track=2] [pose_model=PATH] [pose_estimator=MODULE.CLASS]
      [data.joints=kinect25] [data.unit=mm] [data.up=-y] [data.fps=60] [data.speed=4]

FILE is a video, a skeleton file, or a folder with a silhouette or a pose file for each frame.
The data.* keys say how to read it, and the others are those of gsi train.
If it shows several people, their track numbers are listed, and track=2 picks one.""",
    "report": """\
Compare finished runs and sweeps on one HTML page, with tables and figures for a paper.

  gsi report FOLDER... [out=FOLDER] [names=[NAME,...]] [reference=NAME]

names gives the rows names of your own, in their order. reference is the row that the others
are compared with.""",
    "adapt": f"""\
Adapt a model to another sensor, from eight or more unlabelled walks.

  gsi adapt checkpoint=CKPT WALK... [out=adapted.ckpt]

CKPT is a checkpoint or a run's folder. The adapted model needs a new gallery.

{_FILES}""",
    "enroll": f"""\
Add people's walks to a gallery file, list the gallery, or remove a person.

  gsi enroll gallery=FILE person=NAME WALK... [person=OTHER WALK...]
  gsi enroll gallery=FILE FOLDER           (it holds <person>/<walk>, or a manifest.csv)
  gsi enroll gallery=FILE                  (lists the gallery)
  gsi enroll gallery=FILE remove=NAME [remove=OTHER]

checkpoint=CKPT uses your own checkpoint or run's folder in place of the built-in model.

{_FILES}""",
    "identify": f"""\
Say which of a gallery's people each walk belongs to, if any.

  gsi identify gallery=FILE WALK... [top=3] [format=table|json]
      [false_accept=0.01 | threshold=0.4 | closed_set=true] [adapt=false]
      [explain=FOLDER] [video=FOLDER]

checkpoint    your own checkpoint or run's folder, if the gallery was made with one
top           how many candidates to show
false_accept  the share of strangers' walks that may be given a name
threshold     the similarity at which a walk is given a name, in place of that share
closed_set    always names the best candidate, because every walker is known to be enrolled
adapt         false compares the embeddings as they are, without adapting them to the gallery
explain       a folder for pictures that show why each walk resembles its best candidate
video         a folder for a copy of each video, with the answers drawn on it

{_FILES}""",
    "export": """\
Write a model as ONNX, or a dataset's templates, embeddings or gait cycles.

  gsi export checkpoint=CKPT [out=model.onnx]
  gsi export checkpoint=CKPT what=templates|embeddings [out=PATH] [data=NAME] [data.root=PATH]
      [plugins=[MODULE]]
  gsi export what=cycles data=NAME [data.root=PATH] [out=cycles.csv]

CKPT is a checkpoint or a run's folder. Without data, the model's own dataset is used.
Templates are written as PNG files, and embeddings as one .npz file.
what=cycles needs no model, and writes a table of stride times and step lengths.""",
}


def overview() -> str:
    lines = [f"  {name:9} {text.splitlines()[0]}" for name, text in COMMANDS.items()]
    return "\n".join(
        [
            "usage: gsi COMMAND [key=value ...]",
            "",
            "Recognise people by how they walk, from videos, skeletons or silhouettes.",
            "",
            *lines,
            "",
            "gsi COMMAND --help has examples, and docs/reference/settings.md lists every key.",
        ]
    )
