from fractions import Fraction

import pytest

from hpe_ros.errors import HpeError

torch = pytest.importorskip("torch")

from hpe_ros.train.checkpoints import resume, save_checkpoint  # noqa: E402


def learner(seed):
    """In the memory layout and with the optimiser that `hpe train pose` uses."""
    torch.manual_seed(seed)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Conv2d(4, 2, 3))
    network.to(memory_format=torch.channels_last)
    return network, torch.optim.AdamW(network.parameters(), fused=True)


def train(network, optimiser, steps):
    for step in steps:
        optimiser.zero_grad()
        network(torch.rand(2, 3, 8, 8, generator=torch.Generator().manual_seed(step))).square().mean().backward()
        optimiser.step()


def test_a_resumed_run_ends_with_the_same_weights_as_an_unbroken_one(tmp_path):
    unbroken, resumed = learner(0), learner(1)
    train(*unbroken, range(3))
    save_checkpoint(tmp_path / "checkpoint.pt", "recipe", [3.0, 2.0, 1.0], *unbroken)
    assert resume(tmp_path / "checkpoint.pt", "recipe", *resumed) == [3.0, 2.0, 1.0]
    train(*unbroken, range(3, 6))
    train(*resumed, range(3, 6))
    torch.testing.assert_close(resumed[0].state_dict(), unbroken[0].state_dict(), rtol=0, atol=0)


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_refused(tmp_path):
    path = tmp_path / "checkpoint.pt"
    save_checkpoint(path, "recipe", [1.0], *learner(0))
    with pytest.raises(HpeError, match="other data or options: recipe"):
        resume(path, "another", *learner(0))
    for content in (path.read_bytes()[:-200], b"", b"some text"):
        path.write_bytes(content)
        with pytest.raises(HpeError, match="damaged"):
            resume(path, "recipe", *learner(0))


def test_a_checkpoint_that_holds_any_other_object_is_refused(tmp_path):
    save_checkpoint(tmp_path / "checkpoint.pt", "recipe", [Fraction(1, 2)], *learner(0))
    with pytest.raises(HpeError, match="damaged"):
        resume(tmp_path / "checkpoint.pt", "recipe", *learner(0))
