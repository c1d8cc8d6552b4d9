"""The pack in a real ComfyUI server, driven over HTTP as its frontend would."""

import asyncio
import json
import shutil

import numpy as np
import pytest
import write_nodes
from comfyui_host import PACK, ROOT, Refused, inputs_of, serve, widget_defaults
from graphs import batch, close, core, grey, heads, listed, load, node, prompt_for, show
from PIL import Image

import facewright
from facewright.editing.chain import GROUPS
from facewright.media.labels import PNG_XMP_KEY
from facewright.media.samples import SAMPLES

pytestmark = pytest.mark.comfyui

NODES = {
    f"Facewright{name}"
    for names in (
        "FindFaces Estimate EditPose EditExpression EditLight EditShape Transfer TransferIdentity",
        "RenderSnapshots WarpPhoto FaceMask PoissonBlend CropFace PasteFace Save EditFace SwapFace Sample",
        "LoadBackbone LoadControlNet LoadAttributes LoadEstimator",
        "SemanticEncode EditAttributes MaskSchedule DDIMInvert MaskedDDIMSampler",
        "PreparePhotos TrainBackbone TrainControlNet FitAttributes Personalise TrainMappers",
        "LoadE4E LoadRecogniser LoadUnsup3D LoadMappers LoadParser LoadDiscriminator",
        "LoadRegressor TrainRecogniser TrainE4E TrainUnsup3D TrainRegressor",
        "ApplyPreset SavePreset FacesFromLandmarks HeadMesh Keyframes SaveVideo SaveFace LoadFace",
        "ArcFaceEmbed DepthEmbed AlbedoEmbed SaveIdentity LoadIdentity",
        "InvertToLatent LatentFusion FitFusion Decode",
    )
    for name in names.split()
}
WOMAN, MAN, SMILE = SAMPLES.values()


@pytest.fixture(scope="module")
def pictures(astronaut, hopper, pair):
    wall = Image.new("RGB", (512, 512), (90, 120, 150))
    return {"astronaut": astronaut, "hopper": hopper.crop((0, 0, 512, 512)), "pair": pair, "wall": wall}


def stocked(base, pictures):
    (base / "input").mkdir()
    for name, picture in pictures.items():
        picture.save(base / "input" / f"{name}.png")
    return base


@pytest.fixture(scope="module")
def server(tmp_path_factory, pictures):
    """A fresh install, which fetches the tracker when it first needs it."""
    with serve(stocked(tmp_path_factory.mktemp("comfyui"), pictures)) as started:
        started.nodes  # noqa: B018  (defines every node)
        assert not (started.base / "models" / "facewright").exists(), "starting must download nothing"
        yield started


def test_every_node_registers_and_explains_itself(server):
    ours = {name: about for name, about in server.nodes.items() if about["python_module"].endswith(PACK)}
    assert ours.keys() == NODES
    for name, about in ours.items():
        assert about["description"] and all(about["output_tooltips"]), name
        assert all(options.get("tooltip") for _, options in inputs_of(about).values()), name


def test_widgets_follow_the_declarations(server):
    inputs = inputs_of(server.nodes["FacewrightEditFace"])
    for group in GROUPS:
        for name, control in group.declared().items():
            if control.span:
                kind, options = inputs[name]
                assert (kind, options["display"], options["tooltip"]) == ("FLOAT", "slider", control.help)
                assert (options["default"], options["min"], options["max"]) == (
                    control.default,
                    *control.span,
                )
                assert options.get("advanced", False) == control.advanced


def test_the_help_pages_follow_the_schemas(server):
    pages = write_nodes.pages(server.nodes)
    assert {path.name for path in (ROOT / "web" / "docs").iterdir()} == NODES
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, "Run `python scripts/write_nodes.py`."


def test_the_tracker_lands_in_the_models_folder(server, tracker_files):
    show(server, node("EditFace", image=load("hopper")))
    kept = {path.name for path in (server.base / "models" / "facewright").iterdir()}
    assert kept == {path.name for path in tracker_files}


def test_a_saved_preset_is_listed_and_applies(server, pictures):
    server.run(prompt_for(server, node("SavePreset", name="誰", smile=0.5, yaw=6))[0])
    assert "presets/誰.json" in listed(server, "ApplyPreset", "preset")
    applied = node("ApplyPreset", heads=heads(load("hopper")), preset="presets/誰.json")
    (shown,) = show(server, node("WarpPhoto", heads=applied))
    assert close(shown[0], facewright.edit(pictures["hopper"], smile=0.5, yaw=6))
    with pytest.raises(Refused, match="a plain name without folders"):
        server.run(prompt_for(server, node("SavePreset", name="../away", smile=0.5))[0])


def test_a_head_is_saved_as_a_textured_glb(server):
    mesh = node("HeadMesh", heads=heads(load("pair"), "all"))
    server.wait(server.queue(prompt_for(server, core("SaveGLB", mesh=mesh, filename_prefix="3d/head"))[0]))
    files = [path.read_bytes() for path in (server.base / "output" / "3d").glob("head*.glb")]
    assert len(files) == 2 and all(file[:4] == b"glTF" and b"baseColorTexture" in file for file in files)


def test_your_photo_replaces_the_sample(server, pictures):
    (shown,) = show(server, node("Sample", your_photo=load("hopper")))
    assert np.array_equal(shown[0], pictures["hopper"])


def test_defaults_return_the_input(server, pictures):
    photo = load("astronaut")
    head = heads(photo)
    for group in ("Shape", "Light", "Expression", "Pose"):
        head = node(f"Edit{group}", heads=head)
    staged, quick = node("WarpPhoto", heads=head), node("EditFace", image=photo)
    itself = node("SwapFace", source=load("hopper"), target=photo, mode="self")
    untaken = node("EditFace", image=photo, like=load("hopper"), take_expression=False)
    unseen, *results = show(server, grey(staged[1]), staged, quick, itself, untaken)
    assert unseen.shape == (1, 512, 512, 3) and not unseen.any()
    assert all(np.array_equal(result[0], pictures["astronaut"]) for result in results)


def test_inputs_are_not_written_to(server, pictures):
    photo, other = load("astronaut"), load("hopper")
    head, crops = heads(photo), node("CropFace", faces=node("FindFaces", image=photo))
    swapped = node("TransferIdentity", source=heads(other), target=head)
    show(
        server,
        node("EditFace", image=photo, yaw=10, mouth_open=0.5, light_azimuth=40),
        node("WarpPhoto", heads=node("EditPose", heads=swapped, roll=10)),
        node("PoissonBlend", source=other, target=photo, mask=node("FaceMask", heads=head)),
        node("PasteFace", crops=other, placement=crops[1]),
    )
    # ComfyUI hands on the same cached objects.
    first, redrawn, second = show(server, photo, node("WarpPhoto", heads=head), other)
    assert np.array_equal(first[0], pictures["astronaut"]) and np.array_equal(first, redrawn)
    assert np.array_equal(second[0], pictures["hopper"])


def test_batches_go_picture_by_picture(server, pictures):
    both, stills = batch(load("astronaut"), load("hopper")), [pictures["astronaut"], pictures["hopper"]]
    staged = node("WarpPhoto", heads=node("EditPose", heads=heads(both), yaw=8))
    driven = node("EditFace", image=node("Sample"), like=both, take_pose=True, amount=0.5)
    results = show(server, staged, node("EditFace", image=both, yaw=8), driven)
    assert close(results[0], facewright.edit(stills, yaw=8))
    assert np.array_equal(results[0], results[1])
    assert close(results[2], facewright.edit(WOMAN, like=stills, take="pose, expression", amount=0.5))


def test_transparency_survives(server):
    photo = load("astronaut")
    cut_out = core(
        "JoinImageWithAlpha", image=photo, alpha=node("FaceMask", heads=heads(photo), region="hair")
    )
    before, after = show(server, cut_out, node("EditFace", image=cut_out, light_azimuth=60))
    assert np.ptp(before[..., 3]) > 200 and np.array_equal(before[..., 3], after[..., 3])
    assert not close(before, after)


def test_snapshots_and_masks_lie_on_the_face(server):
    head = heads(load("astronaut"))
    snapshots = node("RenderSnapshots", heads=head)
    masks = (node("FaceMask", heads=head, region=region) for region in ("face", "mouth"))
    layers = show(server, snapshots, snapshots[1], snapshots[2], grey(snapshots[3]), *map(grey, masks))
    normals, _, _, whole, face, mouth = (layer[0] for layer in layers)
    assert {layer.shape for layer in layers} == {(1, 512, 512, 3)}
    assert all(layer[0, 125, 224].min() > 20 and not layer[0, 400].any() for layer in layers[:5])  # her nose
    assert normals[85, 226, 2] > 220  # her forehead faces the camera
    assert 0 < mouth.sum() < face.sum() < whole.sum()


def test_poisson_blend_removes_an_offset_but_keeps_detail(server, pictures):
    photo, wall = load("astronaut"), load("wall")
    mask = node("FaceMask", heads=heads(photo))
    flat = core("EmptyImage", width=512, height=512, color=0xC08040)
    blends = (node("PoissonBlend", source=source, target=wall, mask=mask) for source in (flat, photo))
    offset, detail, where = show(server, *blends, grey(mask))
    assert np.abs(offset - np.asarray(pictures["wall"])).max() <= 1
    assert np.abs(detail - offset)[where == 0].max() <= 1
    assert detail[..., 0][where[..., 0] == 255].std() > 10


def test_crops_go_back_where_they_came_from(server, pictures):
    crops = node("CropFace", faces=node("FindFaces", image=load("pair"), faces="all"), size=384, extent=1.8)
    inverted = core("ImageInvert", image=crops)
    nothing = core("SolidMask", value=0, width=384, height=384)
    cut, same, changed, no_mask, masked = show(
        server,
        crops,
        node("PasteFace", crops=crops, placement=crops[1]),
        node("PasteFace", crops=inverted, placement=crops[1]),
        node("PasteFace", crops=inverted, placement=crops[1], mask=load("wall")[1]),
        node("PasteFace", crops=inverted, placement=crops[1], mask=nothing),
    )
    photo = np.asarray(pictures["pair"], int)
    assert cut.shape == (2, 384, 384, 3)
    assert np.abs(same - photo).mean() < 0.5
    for x, y in ((224, 125), (580, 230)):  # the two noses
        assert np.abs(changed[0, y, x] + photo[y, x] - 255).max() < 30
    assert np.array_equal(changed[0, 480:], photo[480:])
    assert np.array_equal(no_mask, changed)
    assert np.array_equal(masked[0], photo)


def test_several_versions_of_one_crop_give_a_batch(server):
    crop = node("CropFace", faces=node("FindFaces", image=load("astronaut")))
    (pasted,) = show(server, node("PasteFace", crops=batch(crop, load("wall")), placement=crop[1]))
    assert len(pasted) == 2
    assert pasted[0, 125, 224].tolist() != pasted[1, 125, 224].tolist() == [90, 120, 150]


FACE, WALL = load("hopper"), load("wall")
TWO_CROPS = node("CropFace", faces=node("FindFaces", image=load("pair"), faces="all"))
THREE = core("RepeatImageBatch", image=FACE, amount=3)


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (node("WarpPhoto", heads=heads(WALL)), "FindFaces: No face was found in the image."),
        (
            node("EditFace", image=batch(FACE, WALL), unusable="stop"),
            "No face was found in the image (picture 2 of 2)",
        ),
        (node("EditFace", image=FACE, like=WALL), "No face was found in the reference picture (like)"),
        (node("SwapFace", source=WALL, target=FACE), "No face was found in the source"),
        (node("SwapFace", source=FACE, target=WALL), "No face was found in the target"),
        (node("EditFace", image=THREE, yaw=node("Keyframes")), "yaw has 25 values for 3 frames"),
        (node("EditFace", image=FACE, faces="2"), "faces asks for number 2"),
        (node("EditFace", image=FACE, faces="left"), "faces is 'left'"),
        (node("EditFace", image=FACE, units="jawOpne=1"), "Did you mean 'jawOpen'?"),
        (node("EditFace", image=FACE, yaw=90), "Value 90.0 bigger than max"),
        (node("EditFace", image=FACE, yaw=core("PrimitiveFloat", value=90)), "yaw is 90.0. Give a number"),
        (node("PoissonBlend", source=FACE, target=WALL, mask=WALL[1]), "The mask is the empty one"),
        (node("PoissonBlend", source=load("pair"), target=WALL, mask=core("SolidMask")), "source is 768x512"),
        (node("PasteFace", crops=FACE, placement=TWO_CROPS[1]), "2 faces were cropped, but crops has 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_input(server, image, words):
    with pytest.raises(Refused) as caught:
        show(server, image)
    assert words in str(caught.value)


def save(server, image, prefix):
    server.run(prompt_for(server, node("Save", images=image, filename_prefix=prefix))[0])


@pytest.mark.parametrize("prefix", ["顔 é/plain", "numbered/%batch_num%"])
def test_save_never_overwrites(server, prefix):
    save(server, batch(FACE, FACE), prefix)
    save(server, batch(WALL, WALL), prefix)
    saved = [path.read_bytes() for path in (server.base / "output" / prefix).parent.iterdir()]
    assert (len(saved), len(set(saved))) == (4, 2)


def test_save_stays_in_the_output_folder(server):
    for prefix in ("../outside", str(server.base / "outside")):
        with pytest.raises(Refused, match=r"filename_prefix is .* inside ComfyUI's output folder"):
            save(server, WALL, prefix)
    assert not list(server.base.glob("outside*"))


def test_a_batch_shows_progress_and_can_be_cancelled(server):
    import aiohttp  # ComfyUI's, present once the server is set up

    frames = core("RepeatImageBatch", image=core("ImageScaleBy", image=FACE, scale_by=0.25), amount=1000)
    prompt, _ = prompt_for(server, node("Save", images=node("EditFace", image=frames, smile=1)))

    async def cancel_once_under_way():
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{server.address}/ws?clientId=me") as ws,
        ):
            job = server.queue(prompt, client_id="me")
            async for message in ws:
                kind, data = message.json()["type"], message.json()["data"]
                assert kind not in ("execution_error", "execution_success"), data
                if kind == "progress" and data["max"] == 1000 and data["value"]:
                    server.fetch("/interrupt", {})
                    return job

    kind, details = server.wait(asyncio.run(cancel_once_under_way()))["status"]["messages"][-1]
    assert (kind, details["node_type"]) == ("execution_interrupted", "FacewrightEditFace")


def test_offline_with_the_users_own_settings(tmp_path, pictures, tracker_files):
    """Models only in an extra_model_paths.yaml folder, no metadata, and half precision between nodes."""
    base, shelf, paths = tmp_path / "ComfyUI é", tmp_path / "模型", tmp_path / "extra_model_paths.yaml"
    base.mkdir()
    paths.write_text("mine:\n  facewright: 模型\n", encoding="utf-8")
    flags = ("--extra-model-paths-config", str(paths), "--disable-metadata", "--fp16-intermediates")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": paths.parent.as_uri()}
    with serve(stocked(base, pictures), *flags, environment=offline) as server:
        with pytest.raises(Refused, match="download failed") as caught:
            show(server, node("EditFace", image=FACE))
        assert f"put the .whl file in '{shelf}'" in str(caught.value)

        for path in tracker_files:
            shutil.copy(path, shelf)
        untouched, turned = show(server, node("EditFace", image=FACE), node("EditFace", image=FACE, yaw=10))
    assert np.array_equal(untouched[0], pictures["hopper"])
    assert np.abs(turned - np.asarray(facewright.edit(pictures["hopper"], yaw=10))).mean() < 0.5
    assert not (base / "models" / "facewright").exists()
    assert [list(Image.open(path).text) for path in (base / "output").glob("*.png")] == [[PNG_XMP_KEY]] * 2


def test_stored_workflows_keep_their_widget_order(server):
    stored = json.loads((ROOT / "tests" / "data" / "widgets-v1.json").read_text())
    assert stored.keys() == NODES
    for kind, names in stored.items():
        assert list(widget_defaults(server.nodes[kind]))[: len(names)] == names
