"""A verdict as JUnit XML. It has a failure or an error just when the command's exit code is not 0."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from versalist.client.reports.verdict import MARK, NOT_DECIDED, PASSED, Verdict, one_line

_KEYS, _NAME_LENGTH, _SENTENCE_LENGTH = 1000, 200, 1000
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_of(verdict: Verdict) -> str:
    subject = one_line(verdict.subject, _NAME_LENGTH)
    suite = Element("testsuite", name=subject)

    def add(group: str, name: str, state: str | None, message: str) -> Element:
        case = SubElement(suite, "testcase", classname=f"{subject}.{group}", name=one_line(name, _NAME_LENGTH))
        if state:
            SubElement(case, state, message=one_line(message, _SENTENCE_LENGTH))
        return case

    # What failed beside a pass was waived, or only stands in the way of a release.
    failed = "skipped" if verdict.result == PASSED else "failure"
    ending = {PASSED: None, NOT_DECIDED: "error"}.get(verdict.result, "failure")
    decision = add("decision", "Decision", ending, f"{verdict.result}. {verdict.sentence}")
    lines = [verdict.sentence, *verdict.notes, verdict.url or ""]
    SubElement(decision, "system-out").text = "\n".join(one_line(line, _SENTENCE_LENGTH) for line in lines)
    for gate in verdict.gates:
        state = {"passed": None, "failed": failed}.get(gate["state"], "skipped")
        add("gates", gate["label"], state, f"{gate['state']}: {gate['value']} (limit: {gate['limit']})")
    for cases in verdict.cases:
        state = {"failed_critical": failed, "broken": failed, "unconfirmed": "skipped"}.get(cases.kind)
        for name in (*cases.keys[:_KEYS], *cases.unnamed(_KEYS)):
            add(cases.kind, name, state, cases.label)
    counts = {"tests": str(len(suite))} | {name: str(len(suite.findall(f"*/{tag}"))) for name, tag in _COUNTS.items()}
    suite.attrib.update(counts)
    root = Element("testsuites", {"name": "versalist", **counts})
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{MARK}\n{tostring(root, encoding="unicode")}\n'
