"""The ComfyUI nodes: the only code that imports ComfyUI."""

from comfy_api.latest import ComfyExtension, io

from .compositing import CropFace, FaceMask, PasteFace, PoissonBlend
from .diffusion import DDIMInvert, EditAttributes, MaskedDDIMSampler, MaskSchedule, SemanticEncode
from .editing import EditExpression, EditLight, EditPose, EditShape, TransferAspects, TransferIdentity
from .files import Save, SaveVideo
from .finding import Estimate, FacesFromLandmarks, FindFaces
from .host import register_models_folder
from .identities import AlbedoEmbed, ArcFaceEmbed, DepthEmbed, LoadIdentity, SaveIdentity
from .keyframes import KeyframeValues
from .latent import Decode, FitFusion, InvertToLatent, LatentFusion
from .latent_loading import (
    LoadDiscriminator,
    LoadE4E,
    LoadMappers,
    LoadParser,
    LoadRecogniser,
    LoadRegressor,
    LoadUnsup3D,
)
from .latent_training import TrainE4E, TrainMappers, TrainRecogniser, TrainRegressor, TrainUnsup3D
from .loading import LoadAttributes, LoadBackbone, LoadControlNet, LoadEstimator
from .presets import ApplyPreset, SavePreset
from .quick import EditFace, SwapFace
from .rendering import HeadMesh, RenderSnapshots, WarpPhoto
from .samples import Sample
from .sources import LoadFace, SaveFace
from .training import FitAttributes, Personalise, PreparePhotos, TrainBackbone, TrainControlNet


class Facewright(ComfyExtension):
    async def on_load(self) -> None:
        register_models_folder()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            *(EditFace, SwapFace, Sample, Save, SaveVideo),
            *(FindFaces, FacesFromLandmarks, Estimate),
            *(EditPose, EditExpression, EditLight, EditShape, TransferAspects, TransferIdentity),
            *(ApplyPreset, SavePreset, KeyframeValues, SaveFace, LoadFace),
            *(WarpPhoto, RenderSnapshots, HeadMesh),
            *(FaceMask, PoissonBlend, CropFace, PasteFace),
            *(LoadBackbone, LoadControlNet, LoadAttributes, LoadEstimator),
            *(SemanticEncode, EditAttributes, MaskSchedule, DDIMInvert, MaskedDDIMSampler),
            *(LoadE4E, LoadRecogniser, LoadUnsup3D, LoadMappers),
            *(LoadParser, LoadDiscriminator, LoadRegressor),
            *(ArcFaceEmbed, DepthEmbed, AlbedoEmbed, SaveIdentity, LoadIdentity),
            *(InvertToLatent, LatentFusion, FitFusion, Decode),
            *(PreparePhotos, TrainBackbone, TrainControlNet, FitAttributes, Personalise),
            *(TrainRecogniser, TrainE4E, TrainUnsup3D, TrainRegressor, TrainMappers),
        ]
