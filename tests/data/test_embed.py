"""Pretrained sentence models. Those that load one need the extra `embed`, and huggingface.co or its cache."""

import json
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.data import sentences

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def messages():
    return cl.datasets.messages(100)


@pytest.fixture(scope="module")
def segments(require, messages):
    require(find_spec("sentence_transformers"), "needs the extra: pip install '.[embed]'")
    try:
        study = cl.Study(messages, embed=MINILM)
    except cl.ClusterlabError as error:
        require(False, str(error))
    return study.segment(k=5, algorithm="kmeans")


def test_a_stored_model_scores_texts_with_no_word_in_common(segments, messages, tmp_path):
    assert adjusted_rand_score(messages["topic"], segments.labels) > 0.75
    segments.model.save(tmp_path / "model.json")
    model = cl.load(tmp_path / "model.json")
    with pytest.warns(UserWarning, match="2 rows lack"):
        new = model.assign(pd.DataFrame({"message": ["Unable to authenticate, forgot credentials", None, " "]}))
    usual = segments.labels[messages["message"].str.contains("password")].mode()[0]
    assert new["segment"][0] == usual and new["unusual"][1:].all()
    assert model.assign(messages)["segment"].equals(segments.labels)


def test_each_distinct_text_is_embedded_once(segments, messages, monkeypatch):
    network, seen = sentences._loaded(MINILM)[0], []
    encode = network.encode
    monkeypatch.setattr(network, "encode", lambda texts, **options: seen.extend(texts) or encode(texts, **options))
    more = pd.concat([messages, pd.DataFrame({"message": ["Where is  my lamp?", "Where is my lamp? "] * 3})])
    study = cl.Study(more[::-1], embed=MINILM, examples=True)
    study.segment(k=5, algorithm="kmeans").profile().cards()
    assert seen == ["Where is my lamp?"]


def test_a_model_that_has_changed_is_refused(segments, messages, tmp_path):
    stored = json.loads(segments.model.model_dump_json())
    stored["preparation"]["texts"][0]["probe"].reverse()
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(cl.ClusterlabError, match="has changed since"):
        cl.load(tmp_path / "model.json").assign(messages)


@pytest.mark.parametrize("file", ["modules.json", "config.json"])
def test_a_models_own_code_never_runs(segments, messages, tmp_path, file):
    folder, mark = tmp_path / "model", tmp_path / "ran"
    folder.mkdir()
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Own: ...\n")
    contents = {
        "modules.json": [{"idx": 0, "name": "0", "path": "", "type": "own.Own"}],
        "config.json": {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}},
    }
    (folder / file).write_text(json.dumps(contents[file]))
    stored = json.loads(segments.model.model_dump_json())
    stored["preparation"]["texts"][0]["model"] = str(folder)
    (tmp_path / "model.json").write_text(json.dumps(stored))
    for attempt in (lambda: cl.Study(messages, embed=folder), lambda: cl.load(tmp_path).assign(messages)):
        with pytest.raises(cl.ClusterlabError, match="never runs"):
            attempt()
    assert not mark.exists()


def test_a_folder_is_found_from_any_directory(messages, tmp_path, monkeypatch):
    def encode(texts, **_):
        return [np.random.default_rng(len(text)).normal(size=8) for text in texts]

    library = SimpleNamespace(SentenceTransformer=lambda *_, **__: SimpleNamespace(encode=encode))
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours").mkdir()
    assert cl.Study(messages, embed="ours").context.view.preparation.texts[0].model == str(tmp_path.resolve() / "ours")


def offline(*_, **__):
    raise OSError("We couldn't connect to the hub\nand much more")


@pytest.mark.parametrize(
    ("library", "message"),
    [
        (None, "pip install 'sentence-transformers"),
        (SimpleNamespace(SentenceTransformer=offline), "a folder.*the hub$"),
    ],
)
def test_no_extra_or_no_network_gets_a_remedy(messages, monkeypatch, library, message):
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study(messages, embed="some/model")


def test_embed_needs_a_text():
    with pytest.raises(cl.ClusterlabError, match="embed is for free text"):
        cl.Study(cl.datasets.shoppers(50), embed=MINILM)
