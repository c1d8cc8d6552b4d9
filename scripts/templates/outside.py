"""Templates that hand a face to a model from outside the pack."""

from comfyui_host import Json

from .graph import BLUE, Graph
from .parts import heads, result, samples

HUB = "https://huggingface.co/{}/resolve/main/{}.safetensors"
UPSCALER = HUB.format("Comfy-Org/Real-ESRGAN_repackaged", "RealESRGAN_x4plus")
CHECKPOINT = HUB.format("Comfy-Org/stable-diffusion-v1-5-archive", "v1-5-pruned-emaonly-fp16")
DEPTH = HUB.format("comfyanonymous/ControlNet-v1-1_fp16_safetensors", "control_v11f1p_sd15_depth_fp16")


def restoring(graph: Graph) -> None:
    note = (
        "Each face is cut out, restored and pasted back. **It needs an upscale model**, of any scale, in "
        "*models/upscale_models*. Set **size** to about that of the faces in your photo."
    )
    (photo,) = samples(graph, note, portrait="woman")
    with graph.group("Crop", BLUE):
        faces = graph.add("FacewrightFindFaces", image=photo, faces="all")
        crops = graph.add("FacewrightCropFace", faces=faces, size=512)
    with graph.group("Restore and paste", BLUE):
        model = graph.loader("UpscaleModelLoader", "model_name", "upscale_models", UPSCALER)
        restored = graph.add("ImageUpscaleWithModel", upscale_model=model, image=crops)
        pasted = graph.add("FacewrightPasteFace", crops=restored, placement=(crops[0], 1))
    graph.thumbnail.append(crops)
    result(graph, pasted, "restored", runs=False)


def repainting(graph: Graph) -> None:
    note = (
        "Another model repaints only the **unseen** pixels of a strong turn, guided by the head's depth. "
        "**It needs a checkpoint and a depth ControlNet** that go together. Describe your photo in the "
        "prompt, and raise **denoise** to repaint more boldly."
    )
    (photo,) = samples(graph, note, portrait="man")
    with graph.group("Edit", BLUE):
        head = heads(graph, photo)
        graph.column()
        head = graph.add("FacewrightEditPose", heads=head, yaw=30)
        snapshots, _ = graph.add("FacewrightRenderSnapshots", heads=head)
        graph.column()
        edited = graph.add("FacewrightWarpPhoto", heads=head)
        mask = graph.add("GrowMask", mask=(edited[0], 1), expand=4)
        graph.add("PreviewImage", "Unseen", 230, images=(seen := graph.add("MaskToImage", mask=mask)))
    graph.thumbnail += [edited, (snapshots, 2), seen]
    with graph.group("Guide", BLUE):
        model, _ = graph.loader("CheckpointLoaderSimple", "ckpt_name", "checkpoints", CHECKPOINT)
        control = graph.loader("ControlNetLoader", "control_net_name", "controlnet", DEPTH)
        words = {"positive": "a photo of a man's head, plain wall", "negative": "blurry"}
        prompts: Json = {
            name: graph.add("CLIPTextEncode", name.capitalize(), 50, clip=(model, 1), text=text)
            for name, text in words.items()
        }
        guide, _ = graph.add("ControlNetApplyAdvanced", control_net=control, image=(snapshots, 2), **prompts)
    with graph.group("Repaint", BLUE):
        small = graph.add("ImageScaleToTotalPixels", image=edited, upscale_method="area", megapixels=0.4)
        latent = graph.add("VAEEncode", pixels=small, vae=(model, 2))
        latent = graph.add("SetLatentNoiseMask", samples=latent, mask=mask)
        given: Json = {"model": (model, 0), "positive": (guide, 0), "negative": (guide, 1)}
        latent = graph.add("KSampler", latent_image=latent, cfg=5, denoise=0.5, **given)
        drawn = graph.add("VAEDecode", samples=latent, vae=(model, 2))
        merged = graph.add(
            "ImageCompositeMasked", destination=edited, source=drawn, mask=mask, resize_source=True
        )
    result(graph, merged, "repainted", runs=False)
