from rpdmw._fast.novelty import Novelty
from rpdmw._fast.pairs import WordPairs
from rpdmw._fast.trie import Trie
from rpdmw._fast.usage import Usage

class Knowledge:
    def __init__(
        self,
        trie: Trie,
        added: Trie,
        novelty: Novelty,
        common: Usage,
        pairs: WordPairs,
        costs: dict[str, float],
        tricks: int,
        bold: bool,
    ) -> None: ...
