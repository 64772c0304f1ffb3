from rpdmw._fast.glyphs import Glyphs
from rpdmw._fast.usage import Usage

class Novelty:
    def __init__(self, usage: Usage, glyphs: Glyphs, rarest: float) -> None: ...
