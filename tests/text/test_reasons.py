import ast
from pathlib import Path

import clusterlab.analysis
from clusterlab.analysis.fits import Reason
from clusterlab.steps import candidates, verdict
from clusterlab.text.reasons import Speaker


def test_a_name_that_looks_like_a_format_stays_as_it_is():
    speaker, reason = Speaker({0: "{pair}", 1: "{0!r}"}, str), Reason("code", pair=(0, 1), column="{pair:segments}")
    said = speaker.say(reason, {"code": "{pair:segments} on {column:column}"})
    assert said == "“{pair}” and “{0!r}” on {pair:segments}"


def test_every_reason_code_that_an_analysis_spells_out_has_a_sentence():
    codes = {
        part.value
        for path in Path(clusterlab.analysis.__file__).parent.glob("*.py")
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "Reason"
        for part in ([call.args[0].body, call.args[0].orelse] if isinstance(call.args[0], ast.IfExp) else call.args)
        if isinstance(part, ast.Constant)
    }
    assert len(codes) > 40
    assert codes <= {*candidates.MERITS, *candidates.FAULTS, *verdict.REASONS, *verdict.MESSAGES, *verdict.REMEDIES}
