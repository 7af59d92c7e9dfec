"""nbval never moves a control, so these tests move every one."""

import ipywidgets as widgets
import pytest

from prefixlab.errors import InputError
from prefixlab.exercises import reference
from prefixlab.samples import HANDBOOK
from prefixlab.samples.logs import sample_log
from prefixlab.views import labs

SHORT = "The shop opens at nine and closes at six."
LABS = {
    "prompt_lab": lambda model: (model, SHORT, "When?"),
    "race_lab": lambda model: (model, SHORT, "When?"),
    "edit_lab": lambda model: (model, SHORT, SHORT.replace("nine", "ten")),
    "ttl_lab": lambda _: (600,),
    "latency_lab": lambda _: ({16: 0.1, 2048: 3.0}, {16: 0.02, 2048: 0.03}),
    "memory_lab": lambda _: (),
    "tree_lab": lambda _: ([SHORT, SHORT + " Come in, we are open."], SHORT),
    "request_lab": lambda _: (),
    "bill_lab": lambda _: (),
    "keepalive_lab": lambda _: (),
    "diff_lab": lambda _: [record["request"] for record in sample_log("a bad deploy")[-2:]],
    "log_lab": lambda _: (),
    "traffic_lab": lambda _: ({"a": reference.original, "b": reference.build_request},),
}
TYPED = ["", "x" * 2**20, HANDBOOK * 3, "你好，世界 😀", "<script>x</script> $a$", "<|im_end|>"]


def values_for(control):
    if isinstance(control, widgets.Dropdown):
        return [option for option in control.options if option != control.value]
    return [control.min, control.max] if hasattr(control, "max") else TYPED


def test_every_lab_is_listed():
    assert sorted(LABS) == labs.__all__


@pytest.mark.parametrize("name", LABS)
def test_every_control(name, model):
    lab = getattr(labs, name)(*LABS[name](model))
    for key, control in lab.controls.items():
        start, seen = control.value, {repr(lab.picture and vars(lab.picture))}
        for value in [*values_for(control), start]:
            control.value = value
            for press in [None, *lab.buttons.values()][:2]:
                if press:
                    press.click()
                _, _, status, output = lab.widget.children
                if lab.error:  # it says why, and the old picture is gone
                    assert isinstance(lab.error, InputError), (key, lab.error)
                    assert "⚠" in status.value and output.layout.visibility == "hidden"
                else:
                    assert (
                        "<script" not in lab.picture.html and output.layout.visibility == "visible"
                    )
                    if lab.picture.figure:
                        assert (
                            output.children[1].layout.title.text
                            == lab.picture.figure["layout"]["title"]["text"]
                        )
                seen.add(repr(lab.picture and vars(lab.picture)))
        assert lab.error is None, key
        assert len(seen) > 1, f"{key} changes nothing"


def test_the_ttl_lab_counts_hits():
    lab = labs.ttl_lab(600)
    lab.controls["gap"].value = 6
    assert lab.picture.summary.startswith("0 of 10")
    lab.controls["ttl"].value = 6
    assert lab.picture.summary.startswith("9 of 10")


def test_the_request_lab_waits_and_never_shows_an_unsent_request_as_sent():
    lab = labs.request_lab()
    lab.buttons["Send"].click()
    assert "1,416 read" in lab.picture.summary
    lab.controls["Question"].value = "Other?"
    assert "read" not in lab.picture.summary
    for button in ("Wait 6 minutes", "Send"):
        lab.buttons[button].click()
    assert "\n0 read" in lab.picture.summary


def test_the_tree_lab_empties():
    lab = labs.tree_lab([SHORT], SHORT)
    lab.buttons["Empty the cache"].click()
    assert "shop" not in lab.picture.html
