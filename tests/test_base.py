"""The constructors that `auto_init` writes behave as scikit-learn's hand-written ones do."""

import dataclasses
import inspect

import pytest
from sklearn.base import BaseEstimator, clone

from mpxface.base import auto_init


@auto_init
class Parent(BaseEstimator):
    size: int = 1
    _: dataclasses.KW_ONLY
    mode: str = "plain"

    _not_a_parameter = True


@auto_init
class Child(Parent):
    size: int = 2
    _: dataclasses.KW_ONLY
    device: str = "cpu"


def test_a_child_keeps_its_parents_parameters_and_may_change_a_default():
    assert str(inspect.signature(Parent)) == "(size: int = 1, *, mode: str = 'plain') -> None"
    assert vars(Child()) == {"size": 2, "mode": "plain", "device": "cpu"}
    assert repr(clone(Child(3, device="cuda"))) == "Child(device='cuda', size=3)"
    with pytest.raises(TypeError, match=r"Child.__init__\(\) takes"):
        Child(3, "other")


def test_an_estimator_is_no_dataclass_which_dask_would_copy_unfitted():
    assert not dataclasses.is_dataclass(Child)
    assert len({Child(), Child()}) == 2
