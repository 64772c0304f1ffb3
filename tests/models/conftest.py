import string

import pytest

WORDS = "the a film plot was is good great bad awful not and very fine dull".split()  # noqa: SIM905
LABELS = {0: "low", 1: "middle", 2: "high"}
SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "max_position_embeddings": 40,
}
SETTINGS = {
    "distilbert": {"hidden_dim": 128},
    "deberta-v2": {
        "relative_attention": True,
        "position_buckets": 8,
        "pos_att_type": ["p2c", "c2p"],
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
        "pooler_hidden_size": 64,
        "conv_kernel_size": 3,
    },
    "modernbert": {"local_attention": 8, "classifier_pooling": "mean", "pad_token_id": 0},
}


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RPDMW_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def texts():
    """Of many lengths; the last is past a tiny model's limit."""
    short = ["", "good", "The plot was NOT bad!", "Très dull, 😀 [SEP] <mask> </s>"]
    return [*short, "a film " * 9, " ".join(WORDS + WORDS[::-1] + sorted(WORDS) * 2)]


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """Makes the Hugging Face folder of a tiny, random classifier of an architecture."""
    import torch
    import transformers

    folders = {}

    def make(architecture, **changes):
        if (key := (architecture, str(changes))) in folders:
            return folders[key]
        tokenizer = byte_pairs() if architecture in ("roberta", "gpt2") else word_pieces()
        settings = SIZES | SETTINGS.get(architecture, {}) | changes
        config = transformers.AutoConfig.for_model(
            architecture, vocab_size=len(tokenizer), id2label=LABELS, **settings
        )
        torch.manual_seed(0)
        model = transformers.AutoModelForSequenceClassification.from_config(config)
        # Biases start at 0 and gains at 1, which would hide a graph that left them out.
        for parameter in model.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        folder = folders[key] = tmp_path_factory.mktemp(architecture)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    def word_pieces():
        letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
        tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *letters])
        return transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})

    def byte_pairs():
        blank = transformers.RobertaTokenizer()
        return blank.train_new_from_iterator([" ".join(WORDS)] * 3, 400, show_progress=False)

    return make


@pytest.fixture(scope="session")
def exported(checkpoint, tmp_path_factory):
    """Makes the model folder of such a classifier."""
    from rpdmw.models import export_model

    root = tmp_path_factory.mktemp("exported")

    def make(architecture):
        folder = root / architecture
        return folder if folder.exists() else export_model(checkpoint(architecture), folder)

    return make


@pytest.fixture(scope="session")
def source_probabilities():
    """What transformers itself answers for a checkpoint."""
    import torch
    import transformers

    def answer(folder, texts, max_length):
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder, dtype="float32"
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        options = {"truncation": True, "max_length": max_length, "return_tensors": "pt"}
        inputs = (tokenizer(text, return_token_type_ids=False, **options) for text in texts)
        with torch.inference_mode():
            return torch.cat([model(**one).logits for one in inputs]).softmax(1).numpy()

    return answer
