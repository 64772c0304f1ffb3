from rpdmw._fast.lexicon import Lexicon

class WordPairs:
    def __init__(self, lexicon: Lexicon, lines: str, total: float) -> None: ...
