"""Programs that show no difference only because they were not really compared."""

KEEPS_ITS_ANSWER = """
    import pathlib
    from mellea import start_session

    kept = pathlib.Path("answer.txt")
    if not kept.exists():
        kept.write_text(str(start_session().instruct("Greet me.")))
    print(kept.read_text())
"""


def test_a_program_is_not_passed_for_its_cache_or_left_out_for_its_name(project, mellea_python):
    project.write("all/cached.py", KEEPS_ITS_ANSWER)
    project.write(
        "all/app.py", "from mellea.stdlib import context\nfrom parts import (one as a,\n two)\nimport parts.three"
    )
    project.write("all/context.py", "import mellea, my_missing_project")
    for part in ("one", "two", "three"):
        project.write(f"all/parts/{part}.py", "")
    done = project.run("compare", mellea_python, mellea_python, "all", "-o", "out.json", exit=101)
    problems = {program["id"]: program.get("problem") for program in project.json("out.json")["programs"]}
    assert set(problems) == {"all/app.py", "all/cached.py", "all/context.py"}
    assert problems["all/app.py"] is None
    assert "called the model only in its first run" in problems["all/cached.py"]
    assert "my_missing_project" in problems["all/context.py"]
    assert "Made no call to the model: all/app.py\n" in done.stdout
