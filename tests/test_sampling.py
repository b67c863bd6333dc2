import numpy as np
import pytest
import torch

from gsi_lightning.data.augmentation import Augmentation
from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.sampling import Batches, Sampling
from gsi_lightning.models.whitening import Whitener, Whitening
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.tensors import to_bones
from tests.helpers import cycles_of, skeleton

SUBJECTS = np.repeat(np.arange(16), 12)


@pytest.mark.parametrize("per_subject", [1, 2, 4])
def test_processes_share_an_epoch_without_overlap(per_subject):
    sampling = Sampling(batch_size=16, per_subject=per_subject, least_batches=1)
    first, second = (np.stack([*Batches(sampling, SUBJECTS, 0, rank, 2)]) for rank in (0, 1))
    assert first.shape == second.shape == (6, 16)
    assert sorted([*first.flat, *second.flat]) == [*range(len(SUBJECTS))]
    if per_subject > 1:
        for batch in SUBJECTS[np.concatenate([first, second])]:
            assert not np.ptp(batch.reshape(-1, per_subject), axis=1).any()
            assert len(set(batch)) == 16 // per_subject


def test_each_epoch_has_its_own_order():
    batches = Batches(Sampling(), SUBJECTS, seed=0)
    first = next(iter(batches))
    np.testing.assert_array_equal(next(iter(batches)), first)
    batches.set_epoch(1)
    assert (next(iter(batches)) != first).any()


def augmented(axes=3, **settings):
    torch.manual_seed(0)
    cycles = to_tensors(np.repeat(cycles_of(skeleton(view=70)[..., :axes])[:1], 8))
    batch = {"cycles": cycles, "subject": torch.zeros(8, dtype=int)}
    result = Augmentation(**settings)(batch, torch.randn(5, 17, 3) / 100, 2)
    return cycles["joints"], result["cycles"], result["identity"]


def test_no_augmentation_changes_nothing():
    before, after, identity = augmented()
    torch.testing.assert_close(after["joints"], before)
    assert not identity.any()


def test_a_new_view_keeps_the_bones():
    before, after, _ = augmented(view=30)
    assert not torch.allclose(after["joints"], before, atol=0.01)
    torch.testing.assert_close(
        to_bones(after["joints"]).norm(dim=-1), to_bones(before).norm(dim=-1)
    )


def test_a_new_person_is_the_same_within_a_group_and_has_a_label_of_their_own():
    _, after, identity = augmented(new_people={"share": 1})
    assert identity.tolist() == [-1, -1, -2, -2, -3, -3, -4, -4]
    torch.testing.assert_close(after["joints"][0], after["joints"][1])
    assert not torch.allclose(after["joints"][0], after["joints"][2], atol=0.01)
    assert after["seconds"][0] == after["seconds"][1] != after["seconds"][2]


def test_occlusion_and_swaps_touch_only_their_limbs():
    before, after, _ = augmented(occlusion=1, swap=1)
    assert after["hidden"].all(0).all(0).nonzero().flatten().tolist() == [12, 13]
    torch.testing.assert_close(after["joints"][:, :, body.ANKLES], before[:, :, body.ANKLES[::-1]])
    torch.testing.assert_close(after["joints"][:, :, body.AXIS], before[:, :, body.AXIS])


def test_2d_poses_stay_flat():
    _, after, _ = augmented(axes=2, view=20, noise=0.01, new_people={"share": 1})
    assert not after["joints"][..., 2].any()


def test_whitening_makes_a_subject_vary_alike_in_every_direction():
    torch.manual_seed(0)
    subjects = torch.arange(4).repeat(500)
    features = torch.randn(2000, 5) @ torch.randn(5, 5) + 9 * torch.randn(4, 5)[subjects]
    whitener = Whitener(5, Whitening(shrinkage=1e-7))
    whitener.fit(features, subjects, subjects)
    torch.testing.assert_close(whitener(features)[::4].T.cov(), torch.eye(5), atol=0.2, rtol=0)


def test_whitening_can_shrink_what_differs_between_walks_further():
    torch.manual_seed(0)
    walks = torch.arange(400).repeat_interleave(50)
    features = torch.stack([torch.randn(400)[walks], torch.randn(len(walks))], dim=1)
    whitener = Whitener(2, Whitening(shrinkage=1e-7, between_walks=3))
    whitener.fit(features, walks // 100, walks)
    torch.testing.assert_close(
        whitener(features).std(dim=0), torch.tensor([0.5, 1]), atol=0.05, rtol=0
    )
