"""A stamp names a release only if that release ran, and stays only on an entry that has a fixture."""

import shutil
from pathlib import Path

import pytest
from helpers.claims import claim
from helpers.documents import document


@pytest.mark.once
def test_only_the_release_is_stamped_as_the_release(project, checker):
    checker.fixture("KB1", claim("a"))
    project.write("kb.md", document(KB1="First."))
    [installed] = Path(checker.python).parents[1].glob("lib/*/site-packages")
    [record] = installed.glob("mellea-*.dist-info")
    copy = project.path / "copy"
    shutil.copytree(installed / "mellea", copy / "mellea")

    def is_stamped_as_release():
        done = checker.run("--kb", "kb.md", "--accept", "--stamp", env={"PYTHONPATH": str(copy)})
        stamp = project.read("kb.md").split("verified on mellea ")[1].strip()
        assert stamp in ("0.7.0", f"0.7.0+source.{done.report['versions']['source'][:8]}")
        return stamp == "0.7.0"

    assert not is_stamped_as_release(), "it shadows the installed one"
    shutil.copytree(record, copy / record.name)
    assert is_stamped_as_release()
    origin = project.write(f"copy/{record.name}/direct_url.json", {"url": "file:///checkout", "dir_info": {}})
    assert not is_stamped_as_release(), "it was built from a folder"
    origin.unlink()
    project.write("copy/mellea/__init__.py", project.read("copy/mellea/__init__.py") + "# patched\n")
    assert not is_stamped_as_release(), "it was edited where it is installed"


def test_a_verdict_does_not_stay_on_an_entry_without_a_fixture(project, checker):
    checker.fixture("KB1", claim("a"))
    stamped = "2026-01-01 | **Verdict**: verified on mellea 0.7.0"
    text = document(KB1="First.", KB2="Copied from the first.", KB3="Never stamped.").replace("2026-01-01", stamped, 2)
    project.write("kb.md", text)
    checker.run("--kb", "kb.md", "--accept", "--stamp")
    _, _, copied, untouched = project.read("kb.md").split("## ")
    assert "2026-01-01 | **Verdict**: untested on mellea 0.7.0" in copied
    assert text.endswith(untouched)
