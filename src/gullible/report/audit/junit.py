"""An audit as JUnit XML, with a test case for each check of the gate."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gullible.printable import printable
from gullible.report.audit.overview import audit_page
from gullible.report.page import error_alerts
from gullible.studies.audit.result import Audit


def _text(*lines: str) -> str:
    """XML cannot hold control codes, nor these two, even escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable("\n".join(lines)))


def to_junit(audit: Audit) -> bytes:
    page, checks = audit_page(audit), audit.gate.checks if audit.gate else {}
    cases = [("every item was scored", "error", error_alerts(audit.errors))]
    cases += [(name, "failure", failures) for name, failures in checks.items()]
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(map(bool, checks.values()))),
        "errors": str(int(bool(audit.errors))),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=_text(page.title))
    for name, kind, problems in cases:
        case = SubElement(suite, "testcase", classname="gullible.audit", name=name)
        if problems:
            SubElement(case, kind, message=_text(problems[0])).text = _text(*problems)
    SubElement(suite, "system-out").text = _text(page.headline, *page.lead, *page.notes)
    indent(root)
    xml: bytes = tostring(root, "utf-8", xml_declaration=True)
    return xml + b"\n"
