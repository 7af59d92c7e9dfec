import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from prefixlab import load_model
from prefixlab.errors import InputError, SetupError
from prefixlab.samples import HANDBOOK
from prefixlab.tokens.tokenizer import load_tokenizer


@pytest.mark.parametrize("name", [None, "distilbert/distilgpt2"])
def test_prefill_reuse_and_decode_match_stock_transformers(name):
    model = load_model(name)
    stock = transformers.AutoModelForCausalLM.from_pretrained(model.folder, dtype=torch.float32)
    tokens = model.encode(HANDBOOK)[:200]
    with torch.no_grad():
        expected = stock(torch.tensor([tokens])).logits[0]
    kv = model.new_kv()
    for end in (10, 11, 199, 200):  # grows the buffer on the way
        logits = model.forward(tokens[len(kv) : end], kv)
        torch.testing.assert_close(logits, expected[end - 1], atol=2e-3, rtol=0)
    rolled_back = model.prefill(tokens[:50], kv.copy())
    torch.testing.assert_close(rolled_back.logits, expected[49], atol=2e-3, rtol=0)
    assert (rolled_back.reused, rolled_back.computed, len(kv)) == (49, 1, 200)
    greedy = stock.generate(torch.tensor([tokens[:30]]), max_new_tokens=6, do_sample=False)
    assert model.answer(tokens[:30], max_tokens=6, one_line=False).tokens == greedy[0, 30:].tolist()


def test_limits(model):
    for tokens in ([], [5] * 8193):
        with pytest.raises(InputError):
            model.forward(tokens)


def test_a_sliding_window_model_is_refused(tmp_path):
    transformers.MistralConfig(sliding_window=16).save_pretrained(tmp_path)
    with pytest.raises(SetupError, match="Sliding-window"):
        load_model(tmp_path)


@given(st.text(st.sampled_from("ab \n你😀é<|>\ud800")))
def test_pieces_spell_the_text_one_token_each(text):
    tokenizer = load_tokenizer()
    pieces = tokenizer.pieces(text)
    assert len(pieces) == len(tokenizer.encode(text))
    assert "".join(pieces) == text.replace("\ud800", "?")


def test_typed_control_tokens_stay_text():
    tokenizer = load_tokenizer()
    assert tokenizer.special("<|im_end|>") not in tokenizer.encode("<|im_end|>")
