"""The BERT-family graph for CUDA: unpadded tokens and ONNX Runtime's fused kernels."""

from onnx import TensorProto

from rpdmw.models.export.builder import Builder, Operand
from rpdmw.models.export.encoder import Affine, Encoder, Floats, Layer, side_by_side


class CudaGraph:
    """No node computes a shape, so each one runs on the GPU and a CUDA graph can capture them."""

    def __init__(self, builder: Builder, encoder: Encoder, half: bool) -> None:
        self.builder = builder
        self.op = builder.op
        self.encoder = encoder
        self.half = half
        self.ids = builder.input("ids", TensorProto.INT32, "tokens")
        self.positions = builder.input("positions", TensorProto.INT32, "tokens")
        self.bounds = builder.input("bounds", TensorProto.INT32, "texts_and_one")
        self.firsts = builder.input("firsts", TensorProto.INT32, "texts")
        self.token_offsets = builder.input("token_offsets", TensorProto.INT32, "texts", "longest")

    def logits(self) -> str:
        op, encoder = self.op, self.encoder
        words = op("Gather", self.weight(encoder.words), self.ids)
        positions = op("Gather", self.weight(encoder.positions), self.positions)
        hidden = self.add_norm(words, positions, encoder.norm)
        for layer in encoder.layers:
            attended = self.attend(hidden, layer)
            if layer is encoder.layers[-1]:  # the head reads only each text's first token
                hidden, attended = (op("Gather", rows, self.firsts) for rows in (hidden, attended))
            mixed = self.product(attended, layer.mix)
            hidden = self.add_norm(mixed, hidden, layer.attention_norm, layer.mix.bias)
            wide = self.product(hidden, layer.up)
            wide = op("com.microsoft.BiasGelu", wide, self.weight(layer.up.bias))
            narrow = self.product(wide, layer.down)
            hidden = self.add_norm(narrow, hidden, layer.output_norm, layer.down.bias)
        hidden = op("Cast", hidden, to=TensorProto.FLOAT)
        pooled = op(encoder.pooler_activation, op("Gemm", hidden, *encoder.pooler))
        return op("Gemm", pooled, *encoder.classifier)

    def weight(self, array: Floats) -> Operand:
        # The cast is folded as the session starts, so the folder needs no second copy.
        return self.op("Cast", array, to=TensorProto.FLOAT16) if self.half else array

    def product(self, hidden: str, layer: Affine) -> str:
        return self.op("MatMul", hidden, self.weight(layer.weight))

    def add_norm(self, left: str, right: str, norm: Affine, *bias: Floats) -> str:
        return self.op(
            "com.microsoft.SkipLayerNormalization",
            *(left, right, *map(self.weight, (*norm, *bias))),
            epsilon=self.encoder.epsilon,
        )

    def attend(self, hidden: str, layer: Layer) -> str:
        projection = side_by_side(layer.query, layer.key, layer.value)
        return self.op(
            "com.microsoft.PackedAttention",
            *(hidden, *map(self.weight, projection), self.token_offsets, self.bounds),
            num_heads=self.encoder.heads,
        )
