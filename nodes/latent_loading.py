"""Loaders of the latent engine's weights."""

from comfy_api.latest import io

from ..model_loaders.controls import NONE, STARTER
from .loading import Loader
from .sockets import DISCRIMINATOR, E4E, MAPPERS, PARSER, RECOGNISER, REGRESSOR, UNSUP3D


class _Loader(Loader):
    MENU = "latent/load"


class LoadE4E(_Loader):
    KIND, NAMED = "e4e", (STARTER, "e4e_ffhq")

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "A W+ encoder with its generator. The official one is non-commercial, and a 1.2 GB download."
        return cls.schema("E4E", "e4e", about, E4E.Output("e4e", tooltip="For Invert to W+."))


class LoadRecogniser(_Loader):
    KIND, NAMED = "recogniser", (STARTER, "arcface_irse50", "buffalo_l", "auraface")

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = (
            "A face recogniser. arcface_irse50 and buffalo_l are for research. The last two need insightface."
        )
        output = RECOGNISER.Output("recogniser", tooltip="For ArcFace Embed and the fusion nodes.")
        return cls.schema("Recogniser", "ArcFace", about, output)


class LoadUnsup3D(_Loader):
    KIND, NAMED = "unsup3d", (STARTER, "unsup3d_celeba")

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Depth and albedo autoencoders. The official ones are non-commercial, and you fetch them."
        output = UNSUP3D.Output("unsup3d", tooltip="For Depth Embed, Albedo Embed and the fusion nodes.")
        return cls.schema("Unsup3D", "Unsup3D", about, output)


class LoadMappers(_Loader):
    KIND, NAMED = "mappers", (STARTER, NONE)

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Trained W+ mappers. They fit only the e4e, ArcFace and Unsup3D that they were trained with."
        return cls.schema("Mappers", "Mappers", about, MAPPERS.Output("mappers", tooltip="For W+ Fusion."))


class LoadRegressor(_Loader):
    KIND, NAMED = "regressor", (STARTER, NONE)

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "Reads landmarks and light for Train Mappers, where there is no EMOCA or DECA."
        return cls.schema(
            "Regressor", "Head Regressor", about, REGRESSOR.Output("regressor", tooltip="For Train Mappers.")
        )


class LoadParser(_Loader):
    KIND, NAMED = "bisenet", ("bisenet",)

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "BiSeNet, to use in place of the built-in parser. It is non-commercial, and a 53 MB download."
        return cls.schema(
            "Parser", "Face Parser", about, PARSER.Output("parser", tooltip="For Face Mask and Decode.")
        )


class LoadDiscriminator(_Loader):
    KIND, NAMED = "discriminator", ("stylegan2_discriminator_256",)

    @classmethod
    def define_schema(cls) -> io.Schema:
        about = "StyleGAN2's 256 px discriminator. It is non-commercial, and you fetch it."
        output = DISCRIMINATOR.Output("discriminator", tooltip="For Train Mappers.")
        return cls.schema("Discriminator", "Discriminator", about, output)
