"""Each check accepts the folded solution, and rejects the stub and plausible mistakes."""

import ast

import pytest

from prefixlab.exercises import verdict
from tools import lessons

# Edits that turn the solution into a likely mistake, and words that the check should then say.
MISTAKES = {
    "build_prompt": [
        ("system = HANDBOOK", "system = HANDBOOK + customer", "customer"),
        ("The time is {time}.", "", "the time"),
    ],
    "call_cost": [(" / 1_000_000", "", "per million"), ("6.25", "5", "1.25")],
    "generate": [
        ("answer[-1:], kv", "prompt + answer", "would do"),
        ("answer[-1:], kv", "answer[-1:]", "same kv"),
    ],
    "request_seconds": [
        ("(answer - 1)", "answer", "first token"),
        (" - cached", "", "shortens prefill"),
    ],
    "attend": [
        (" / len(q) ** 0.5", "", "square root"),
        ("torch.vstack([K, k]), torch.vstack([V, v])", "K, V", "itself"),
    ],
    "prompts_that_fit": [
        ("2 * layers", "layers", "keys and values"),
        ("int(free_gb * 1e9 //", "(free_gb * 1e9 /", "whole"),
    ],
    "next_logits": [
        ("stored.truncate(length)", "", "next caller"),
        ("question, stored)", "stored.tokens + question)", "again"),
    ],
    "tokens_saved": [(" - 1", "", "first question")],
    "reusable": [("break", "continue", "first difference")],
    "lay_out": [("part[2]", "-part[1]", "size"), ("part[2]", "-part[2]", "backwards")],
    "look_up": [("return count", "return sum(h in cache for h in hashes)", "first miss")],
    "remember": [
        ("reversed(hashes)", "hashes", "last block"),
        ("cache.pop(key, None)", "pass", "newest"),
    ],
    "manual_request": [
        ("HANDBOOK, True", "HANDBOOK", "new manual"),
        ("manual, True", "manual", "needs a marker"),
    ],
    "predict_usage": [
        ("marker < 512", "total < 512", "minimum"),
        ("held if held <= marker else 0", "min(held, marker)", "after the marker"),
    ],
    "hits_to_break_even": [("return hits", "return hits + 1", "only the hits"), (">=", ">", "tie")],
    "share_saved": [("1.25", "1", "write"), ("5 * output", "output", "Output")],
    "count_hits": [("times[i - 1]", "times[0]", "renews"), ("<=", "<", "exactly")],
    "choose_ttl": [('"none": len(times), ', "", "costs are")],
    "shop_app": [("tools=TOOLS", "tools=TOOLS[:1]", "tools"), ("\\n{CATALOGUE}", "", "catalogue")],
    "stable_json": [("default=sorted", "default=list", "set"), ("sort_keys=True, ", "", "keys")],
    "hit_rate": [(' + usage["cache_creation_input_tokens"]', "", "Written")],
    "first_bad_day": [("read / total", "read", "rates")],
    "stable_history": [(", sort_keys=True", "", "still has")],
    "build_request": [
        ("HANDBOOK + CATALOGUE", "HANDBOOK", "catalogue"),
        ("(turn.history)", "(turn.history[-1:])", "history"),
        (" {turn.notices}", "", "notices"),
        ('"tools": tools', '"tools": tools[:1]', "tools"),
        ("claude-opus-5", "claude-haiku-5-5", "model"),
        (', "ttl": "1h"', "", "the goal is"),
    ],
}
LESSONS = [name for name in lessons.names() if name != lessons.WORKSHOP]


def definitions(book):
    """The lesson's imports, functions and constants, without running its experiments."""
    names = {}
    for cell in (cell for cell in book.cells if cell.cell_type == "code"):
        for node in ast.parse(cell.source).body:
            constant = isinstance(node, ast.Assign) and not any(
                isinstance(n, ast.Attribute)
                or (isinstance(getattr(n, "ctx", None), ast.Load) and isinstance(n, ast.Name))
                for n in ast.walk(node)
            )
            if constant or isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
                exec(ast.unparse(node), names)
    return names


@pytest.mark.parametrize("lesson", LESSONS)
def test_checks(lesson):
    book = lessons.notebook(lesson)
    names, exercises = definitions(book), list(lessons.exercises(book))
    assert len(exercises) == 2

    def attempt(name, source):
        exec(source, names)
        return verdict(names[name])

    for name, _, solution in exercises:
        assert not verdict(names[name]).startswith("✓")
        for right, wrong, said in MISTAKES[name]:
            assert right in solution
            message = attempt(name, solution.replace(right, wrong))
            assert message.startswith("✗") and said in message, message
        assert "ZeroDivisionError" in attempt(name, f"def {name}(*arguments): 1 / 0")
        assert attempt(name, f"def {name}(*arguments): return 'what?'").startswith("✗")
        assert attempt(name, solution).startswith("✓"), name
