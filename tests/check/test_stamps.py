"""The maintainer's round on a KB document: read, correct, accept and stamp."""

import pytest
from helpers.claims import claim

# It repeats the false statements that the shipped kb_03.yaml looks for.
TEAM_KB = """\
# Our notes

tested against mellea 0.4.2

## KB3: What a validator is given

A raw validator is given a context.
Write it as `def check(ctx: Context, result: str) -> ValidationResult`,
since the lint wants the `(ctx, result)` signature.

**Last-validated:** 28 April 2026

## KB4: Validators see JSON text

They do.

**Last-validated:** 28 April 2026
"""


def entry_text(text, id):
    return next(part for part in text.split("## ") if part.startswith(id))


@pytest.mark.once
def test_correcting_an_entry_earns_its_date_and_rewording_it_does_not(project, checker):
    project.run("init", "fixtures", "--kb", project.write("kb.md", TEAM_KB))
    first = checker.run("--kb", "kb.md", "--accept", "--stamp")
    today = first.report["started"][:10]
    assert first.verdicts == {"KB3": "disputed", "KB4": "verified"}
    assert "kb.md:8" in first.stdout
    stamped = project.read("kb.md")
    assert "28 April 2026 | **Verdict:** disputed on mellea 0.7.0" in entry_text(stamped, "KB3")
    assert f"{today} | **Verdict:** verified on mellea 0.7.0" in entry_text(stamped, "KB4")
    assert "tested against mellea 0.4.2" in stamped

    false_lines = "".join(TEAM_KB.splitlines(keepends=True)[7:9])
    project.write("kb.md", stamped.replace(false_lines, "It takes the context, and then the text.\n"))
    assert checker.run("--kb", "kb.md", "--filter", "KB3").verdicts == {"KB3": "disputed"}

    advice = "".join(f"{item['correction']}\n" for item in first.claims.values() if item.get("disputes"))
    project.write("kb.md", stamped.replace(false_lines, advice))
    assert checker.run("--kb", "kb.md", "--filter", "KB3", "--accept").verdicts == {"KB3": "verified"}
    assert checker.run("--kb", "kb.md", "--stamp").verdicts == {"KB3": "verified", "KB4": "verified"}
    assert "28 April" not in project.read("kb.md")
    assert "tested against mellea 0.7.0" in project.read("kb.md")


def test_a_stamp_keeps_links_mode_and_line_ends_and_a_dry_run_writes_nothing(project, checker):
    checker.fixture("KB1", claim("one"))
    checker.fixture("KB2", claim("two"), claim("other"))
    original = b"\xef\xbb\xbf## KB1: a\r\nLast-validated: never\r\n## KB2: b\r\nLast-validated: never\r\n"
    target = project.write("elsewhere/kb.md", original)
    target.chmod(0o640)
    (project.path / "kb.md").symlink_to(target)

    checker.run("--kb", "kb.md", "--accept")
    done = checker.run("--kb", "kb.md", "--filter", "KB1", "--filter", "two", "--stamp", "--dry-run")
    stamp = f"Last-validated: {done.report['started'][:10]} | Verdict: verified on mellea 0.7.0"
    assert f"-Last-validated: never\n+{stamp}\n" in done.stdout
    assert target.read_bytes() == original

    assert "Stamped kb.md: 1 verdict, 1 dated" in project.run("report", "out.json", "--stamp").stdout
    assert target.read_bytes() == original.replace(b"Last-validated: never", stamp.encode(), 1)
    assert target.stat().st_mode & 0o777 == 0o640
    assert (project.path / "kb.md").is_symlink()
    assert "are up to date" in project.run("report", "out.json", "--stamp").stdout


def test_an_edit_made_during_the_run_is_kept(project, checker):
    path = project.write("kb.md", "## KB1: a\n")
    checker.fixture("KB1", claim("edits", f"open({str(path)!r}, 'a').write('x')"))
    assert "kb.md changed during the run" in checker.run("--kb", "kb.md", "--stamp", exit=1).stderr
    assert path.read_text() == "## KB1: a\nx"


def test_only_a_regular_file_is_stamped(project, checker):
    checker.fixture("KB1", claim("one"))
    with project.start("check", "--kb", "/dev/stdin", "--stamp", stdin=-1) as process:
        assert "it is not a regular file" in process.communicate("KB1: a\n")[1]
