from rpdmw._fast.glyphs import Glyphs
from rpdmw._fast.usage import Usage

class Trie:
    def __init__(self, usage: Usage, glyphs: Glyphs, without: Usage | None = None) -> None: ...
