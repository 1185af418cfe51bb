"""`stilltrue compare` beside a shell loop that makes as many runs of the same programs, two at a time."""

import json

from measure import Command, expect
from model_server import MODEL
from row import Contest, Peer
from tools import BINARY, COMPARED_RELEASES, mellea_python

OPENING = "from mellea import start_session\n"
PROGRAMS = {
    "instruct": f"{OPENING}print(start_session().instruct('Write a haiku about rain.'))",
    "variables": f"{OPENING}print(start_session().instruct('Greet {{{{name}}}}.', user_variables={{'name': 'Ada'}}))",
    "judged": f"{OPENING}print(start_session().instruct('Write a note.', requirements=['It is polite']))",
    "openai": f"{OPENING}print(start_session('openai', '{MODEL}').instruct('Name a river.'))",
    "chat": f"""{OPENING}from mellea.stdlib.context import ChatContext
m = start_session(ctx=ChatContext())
for turn in ("Hello.", "Goodbye."):
    print(m.chat(turn).content)""",
    "checked": f"""{OPENING}from mellea.stdlib.requirements import req, simple_validate
short = req("It is short", validation_fn=simple_validate(lambda text: len(text) < 500))
print(start_session().instruct("Describe a heron.", requirements=[short]))""",
    "concurrent": f"""import asyncio
{OPENING}async def main():
    m = start_session()
    for reply in await asyncio.gather(m.ainstruct("Count."), m.ainstruct("Spell.")):
        print(await reply.avalue())
asyncio.run(main())""",
    "options": f"""{OPENING}from mellea.backends import ModelOption
print(start_session(model_options={{ModelOption.TEMPERATURE: 0}}).instruct("Pick a colour."))""",
}


def compared_programs(place):
    def report():
        return json.loads((place.folder / "report.json").read_text())

    def all_compared(_):
        expect("errors", [each["id"] for each in report()["programs"] if each["result"] == "error"], [])
        expect("the new default model", any("granite4.2" in each["summary"] for each in report()["differences"]), True)

    def shell_loop():
        """It gets the same saving on certificates, and only the easy scenario."""
        pairs = [(python, name) for name in names for python in pythons]
        runs = (pairs * report()["runs"])[: report()["runs"]]
        place.write("runs", "".join(f"{python}\0{name}\0" for python, name in runs))
        host = f"{place.url}/delay/0"
        env = {"OLLAMA_HOST": host, "OPENAI_BASE_URL": f"{host}/v1", "OPENAI_API_KEY": "bench"}
        loop = 'xargs -0 -n 2 -P 2 sh -c \'"$0" "$1" && echo finished\' <runs'
        return Command(
            ["sh", "-c", loop],
            place.folder,
            lambda output: expect("finished runs", output.count("finished\n"), len(runs)),
            env=env | {"SSL_CERT_DIR": "/etc/ssl/certs"},
        )

    pythons = [mellea_python(release) for release in COMPARED_RELEASES]
    names = [place.write(f"{name}_app.py", text).name for name, text in PROGRAMS.items()]
    ours = Command(
        [BINARY, "compare", *pythons, *names, "-j", "2", "-o", "report.json"], place.folder, all_compared, 100
    )
    work = f"`compare`, {len(names)} programs on mellea {' and '.join(COMPARED_RELEASES)}"
    yield Contest(work, ours, [Peer("a shell loop over as many runs, 2 at a time", shell_loop, 3)])


ROWS = {"compare": compared_programs}
