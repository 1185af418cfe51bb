"""Claims whose outcomes differ between real releases of mellea."""

from helpers.claims import claim

MESSAGE = """
from mellea import generative
def reserved(context: str) -> str: ...
try:
    generative(reserved)
except ValueError as error:
    word = str(error).split()[4]
word
"""


def is_version(*versions):
    return f"from importlib.metadata import version; version('mellea') in {versions}"


def write_changing_claims(project):
    tests = [
        claim("steady"),
        claim("says-slot", MESSAGE, "slot"),
        claim("comes-and-goes", is_version("0.5.0"), False),
        claim("only-new", mellea=">=0.7"),
    ]
    project.write("fixtures/kb.yaml", {"entry": "KB6", "tests": tests})
