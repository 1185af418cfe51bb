"""Small KB documents, and what a run says of their entries."""


def document(**entries):
    return "# Notes\n\n" + "".join(
        f"## {id}: Title\n\n{text}\n\n**Last-validated**: 2026-01-01\n\n" for id, text in entries.items()
    )


def why(done, id):
    return next(entry["why"] for entry in done.report["entries"] if entry["id"] == id)
