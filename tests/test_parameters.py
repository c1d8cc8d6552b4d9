"""The head, its fit, and the edits of its parameters."""

from dataclasses import fields, replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from facewright import FacewrightError
from facewright.faces import landmarks as names
from facewright.faces.choosing import Selection
from facewright.faces.controls import ASPECTS, Expression, Light, Pose, Shape, Transfer
from facewright.faces.edits import edit_expression, edit_light, edit_pose, edit_shape
from facewright.faces.fit import fit_head
from facewright.faces.head import TRAITS, UNITS, angles_of, rotation, smile_of, units
from facewright.faces.transfer import transfer
from facewright.renderers.shading import shade

quick = settings(max_examples=20, deadline=None, derandomize=True)
EDITS = {Pose: edit_pose, Expression: edit_expression, Light: edit_light, Shape: edit_shape}
turns = st.tuples(st.floats(-0.7, 0.7), st.floats(-0.5, 0.5), st.floats(-3, 3)).map(torch.tensor)


def settings_of(group):
    spans = {name: st.floats(*control.span) for name, control in group.declared().items() if control.span}
    return st.builds(group, **spans)


def values(params):
    return torch.cat([torch.as_tensor(getattr(params, field.name)).flatten() for field in fields(params)])


def chained(subject, steps):
    for asked in steps:
        subject = replace(subject, edited=EDITS[type(asked)](subject, asked))
    return subject.edited


@quick
@given(turns)
def test_angles_survive_the_rotation_matrix(angles):
    assert torch.allclose(angles_of(rotation(angles)), angles, atol=1e-4)


def test_the_signs_of_the_angles():
    nose, crown = torch.tensor([0.0, 0, -1]), torch.tensor([0.0, -1, 0])
    yaw, pitch, roll = (rotation(0.2 * axis) for axis in torch.eye(3))
    assert (yaw @ nose)[0] > 0 and (pitch @ nose)[1] < 0 and (roll @ crown)[0] > 0


def test_the_head_has_all_units_and_is_symmetric(models):
    head = models.head
    assert len(UNITS) == 52 and (head.mesh.expression.flatten(1).norm(dim=1) > 0).all()
    assert torch.equal(head.twins()[head.twins()], torch.arange(468))
    assert head.twins()[[33, 61, 13, 14]].tolist() == [263, 291, 13, 14]


@quick
@given(turns, st.floats(30, 900), st.floats(0, 1), st.floats(0, 0.6), st.integers(0, 999))
def test_the_fit_recovers_a_known_head(smiling, angles, scale, smile, jaw, seed):
    subject = smiling.main
    shape = 0.4 * torch.randn(len(subject.fitted.shape), generator=torch.Generator().manual_seed(seed))
    shape[: len(TRAITS)] = 0
    expression = units(mouthSmile=smile, jawOpen=jaw)
    truth = replace(subject.fitted, shape=shape, expression=expression, angles=angles, scale=scale)
    points = replace(truth, residual=0 * truth.residual).landmarks(subject.head)
    found = fit_head(torch.cat([points, points[:10]]), subject.head)
    assert torch.allclose(rotation(found.angles), rotation(angles), atol=0.05)
    assert found.scale == pytest.approx(scale, rel=0.03)
    assert smile_of(found.expression) == pytest.approx(smile, abs=0.2)
    assert float(found.expression @ units(jawOpen=1)) == pytest.approx(jaw, abs=0.1)
    assert found.expression.min() >= 0
    assert torch.allclose(found.landmarks(subject.head)[:, :2], points[:, :2], atol=1e-3 * scale)


def test_a_real_face_is_fitted_closely(smiling, serious):
    for subject in (smiling.main, serious.main):
        assert subject.fitted.residual[:, :2].norm(dim=1).mean() < 0.025
    assert smile_of(smiling.main.fitted.expression) > smile_of(serious.main.fitted.expression) + 0.3


@pytest.mark.parametrize("group", EDITS)
def test_defaults_change_no_parameter(smiling, group):
    assert torch.equal(values(chained(smiling.main, [group()])), values(smiling.main.fitted))


@quick
@given(st.tuples(*map(settings_of, EDITS)).flatmap(lambda s: st.tuples(st.just(s), st.permutations(s))))
def test_edits_chain_in_any_order_and_leave_their_input(smiling, orders):
    before = values(smiling.main.edited).clone()
    first, second = (values(chained(smiling.main, steps)) for steps in orders)
    assert first.isfinite().all() and torch.allclose(first, second, atol=1e-4)
    assert torch.equal(values(smiling.main.edited), before)


@quick
@given(st.floats(30, 90), st.sampled_from([-1, 1]))
def test_the_lamp_lights_the_side_that_it_is_on(serious, azimuth, side):
    light = edit_light(serious.main, Light(light_azimuth=side * azimuth, light_strength=1)).light
    near, far = shade(torch.tensor([[0.6 * side, -0.6 * side], [0, 0], [-0.8, -0.8]]), light).mean(0)
    assert near > 1.5 * far


def test_neutralise_shuts_and_straightens_a_smile(smiling):
    head = edit_expression(smiling.main, Expression(neutralise=1))
    points = head.landmarks(smiling.main.head)
    assert not head.expression.any()
    assert (points[names.UPPER_LIP_INNER] - points[names.LOWER_LIP_INNER]).abs().max() < 1e-3


@quick
@given(st.sampled_from(ASPECTS), st.floats(0, 1.5))
def test_transfer_goes_the_amount_and_takes_only_what_is_named(smiling, serious, aspect, amount):
    own, other = serious.main.fitted, smiling.main.fitted
    result = transfer(serious.main, other, Transfer([aspect], amount))
    for name, field in zip(ASPECTS, ("angles", "expression", "light", "shape"), strict=True):
        expected = torch.lerp(getattr(own, field), getattr(other, field), amount * (name == aspect))
        assert torch.allclose(getattr(result, field), expected, atol=1e-5)


def test_units_are_read_from_text_or_a_mapping():
    expected = {"jawOpen": 0.5, "cheekPuff": -1.0}
    assert Expression(units=" jawOpen = 0.5,\r\ncheekPuff: -1; ").named_units() == expected
    assert Expression(units=expected).named_units() == expected


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Pose(yaw=500), "yaw is 500. Give a number from -45 to 45"),
        (lambda: Pose(yaw=float("nan")), "yaw is nan"),
        (lambda: Shape(nose="big"), "nose is 'big'"),
        (lambda: Expression(units="jawopen=1"), "Did you mean 'jawOpen'"),
        (lambda: Expression(units="jawOpen=3"), "jawOpen is 3.0"),
        (lambda: Expression(units="jawOpen=0,5"), "units has '5'"),
        (lambda: Light(light_colour="warmish"), "light_colour is 'warmish'"),
        (lambda: Transfer(take="hair"), "pose, expression, light, shape"),
        (lambda: Selection([-1]), "numbers from 0"),
    ],
)
def test_a_bad_value_is_named(make, words):
    with pytest.raises(FacewrightError, match=words):
        make()
