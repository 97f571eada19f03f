"""Lightning steps a scheduler once an epoch by default, which a curve of updates must not suffer."""

import pytest

from exactile.curves import Curve
from exactile.schedules import to_torch

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]


def rates_in_training(length, limits, interval=None, beside=None, **options):
    """The rate of each update, at two batches an epoch, along a curve whose rate is its step."""
    import lightning
    import torch

    rates = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(1))

        def training_step(self, batch):
            rates.append(self.optimizers().param_groups[0]["lr"])
            return self.weight.sum()

        def configure_optimizers(self):
            ours = {"scheduler": scheduler, "interval": interval} if interval else scheduler
            return [optimizer], [ours, beside(optimizer)] if beside else [ours]

    model = Model()
    optimizer = torch.optim.SGD(model.parameters())
    scheduler = to_torch(Curve([(0, 0), (length, length)]), optimizer, **options)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(**limits, **quiet).fit(model, torch.utils.data.DataLoader(torch.zeros(2, 1)))
    return rates


@pytest.mark.parametrize("limits", [{"max_epochs": 3}, {"max_steps": 6}])
def test_a_curve_of_updates_is_not_walked_by_the_epoch(limits):
    with pytest.raises(ValueError, match=r'"interval": "step".*counts_epochs=True'):
        rates_in_training(6, limits)
    assert rates_in_training(6, limits, "step") == [0, 1, 2, 3, 4, 5]


def test_a_curve_may_count_epochs():
    assert rates_in_training(3, {"max_epochs": 3}) == [0, 0, 1, 1, 2, 2]
    assert rates_in_training(100, {"max_epochs": 2}, counts_epochs=True) == [0, 0, 1, 1]
    assert rates_in_training(100, {"fast_dev_run": True}) == [0]


def test_other_schedulers_may_step_by_the_epoch():
    import torch

    def beside(optimizer):
        return torch.optim.lr_scheduler.ExponentialLR(optimizer, 1)

    assert rates_in_training(6, {"max_epochs": 3}, "step", beside) == [0, 1, 2, 3, 4, 5]
