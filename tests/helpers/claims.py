"""Small fixtures for the tests of `check`, and a way to run them on real mellea."""


def using_mellea(probe):
    """The probe after one cheap line that uses mellea, without which no claim holds."""
    return f"import mellea.core; mellea.core.CBlock('')\n{probe}"


def claim(id, probe="1", expect=1, **keys):
    """A claim that holds when the probe's output equals `expect`."""
    return {"id": id, "probe": using_mellea(probe), "assert": [{"type": "equals", "value": expect}], **keys}


def raises(id, probe, kind, message=None, **keys):
    assertion = {"type": "raises", "value": kind} | ({"message": message} if message else {})
    return {"id": id, "probe": using_mellea(probe), "assert": [assertion], **keys}


class Checker:
    def __init__(self, project, python):
        self.project = project
        self.python = python

    def fixture(self, entry, *tests, **keys):
        self.project.write(f"fixtures/{entry.lower()}.yaml", {"entry": entry, "tests": list(tests), **keys})

    def run(self, *arguments, exit=0, **options):
        """Returns the finished process, with `.report`, `.verdicts` by entry and `.claims` by id."""
        done = self.project.run("check", "--python", self.python, "-o", "out.json", *arguments, exit=exit, **options)
        if (self.project.path / "out.json").exists():
            done.report = self.project.json("out.json")
            done.verdicts = {entry["id"]: entry["verdict"] for entry in done.report["entries"]}
            done.claims = {item["id"]: item for entry in done.report["entries"] for item in entry["claims"]}
            done.outcomes = {id: item["outcome"] for id, item in done.claims.items()}
        return done
