"""The workers that run the user's Python and JavaScript, and the providers that are scripts or commands."""

import os
import select
import signal
import subprocess
import sys

import pytest
from helpers.provider_runs import asserting, provider, run_eval

WAIT_S = 60


def verdicts(project, type, *codes, exit=0, **options):
    return run_eval(project, "echo", [asserting(type, code) for code in codes], "-j", "1", exit=exit, **options)


@pytest.mark.parametrize(
    ("type", "fatal", "fine"),
    [("python", "import os\nos._exit(3)", "True"), ("javascript", "process.exit(3)", "true")],
)
def test_a_worker_that_dies_costs_one_call(project, type, fatal, fine):
    done = verdicts(project, type, fine, fatal, fine, exit=100)
    assert done.passes == [True, False, True]
    assert "worker exited with code 3" in done.errors[1]


@pytest.mark.parametrize(
    ("type", "endless", "fine"),
    [("not-python", "while True:\n  pass", "False"), ("not-javascript", "while (true) {}\nreturn false", "false")],
)
def test_a_worker_that_hangs_is_replaced_and_never_passes(project, type, endless, fine):
    done = verdicts(project, type, endless, fine, exit=100, config={"evaluateOptions": {"timeoutMs": 1500}})
    assert done.passes == [False, True]
    assert "did not finish in 1.5 s" in done.errors[0]


def test_what_code_prints_is_no_answer(project):
    forged = '{"id":0,"answer":{"value":true}}'
    python = f"import sys\nprint('{forged}')\nsys.stderr.write('x' * 300000)\nreturn False"
    assert verdicts(project, "python", python, "True", exit=100).passes == [False, True]
    javascript = f"console.log('{forged}');\nconsole.error('x'.repeat(300000));\nreturn false"
    assert verdicts(project, "javascript", javascript, "true", exit=100).passes == [False, True]


def test_what_scripts_print_is_shown_without_secrets(project):
    key = "sk-0123456789"
    project.write(
        "p.py",
        "import sys\ndef call_api(prompt, options, context):\n    print('quiet')\n"
        "    print(options['config']['apiKey'], file=sys.stderr)\n    return {'output': prompt}\n",
    )
    test = asserting("javascript", "console.log('one\\ntwo');\nprocess.stdout.write('unfinished');\nreturn true")
    done = run_eval(project, provider("file://p.py", apiKey=key), [test])
    assert sorted(done.stderr.splitlines()) == [
        "javascript: one",
        "javascript: two",
        "javascript: unfinished",
        "python: [redacted]",
    ]
    assert "python: quiet" in run_eval(project, provider("file://p.py", apiKey=key), ["hi"], "--verbose").stderr


def test_a_javascript_provider_is_reported_by_its_own_id(project):
    project.write("named.js", "module.exports = class { id() { return 'mine' } callApi(p) { return {output: p} } }")
    project.write("nameless.js", "module.exports = class { callApi(p) { return {output: p} } }")
    done = run_eval(project, ["file://named.js", "file://nameless.js"], ["hi"])
    assert [row["provider"]["id"] for row in done.rows] == ["mine", "file://nameless.js"]


def test_typescript_runs_as_its_compiler_reads_it_or_asks_for_a_newer_node(project):
    project.write("lib/index.ts", "export const Tone = { Loud: '!' } as const;")
    project.write("shout.ts", "import { Tone } from './lib';\nexport const shout = (s: string) => s + Tone.Loud;")
    project.write(
        "p.ts",
        "import { shout } from './shout.js';\n"
        "export default class { callApi(p: string) { return {output: shout(p)} } }",
    )
    if subprocess.run(["node", "-e", "process.exit(+!process.features.typescript)"]).returncode:
        assert "needs Node 22.18" in run_eval(project, "file://p.ts", ["hi"], exit=100).errors[0]
    else:
        assert run_eval(project, "file://p.ts", ["hi"]).outputs == ["hi!"]


def test_python_leaves_nothing_for_the_next_call(project):
    project.write(
        "once.py", "seen = []\ndef get_assert(output, context):\n    seen.append(1)\n    return len(seen) == 1\n"
    )
    spoil = "import os\nglobal left\nleft = 1\nos.environ['LEFT'] = '1'\nos.chdir('/')\nreturn True"
    look = "import os\nreturn 'left' not in globals() and 'LEFT' not in os.environ and os.path.exists('once.py')"
    assert verdicts(project, "python", spoil, look, "file://once.py", "file://once.py").passes == [True] * 4


def test_javascript_leaves_nothing_for_the_next_call(project):
    spoil = "left = 1; process.env.LEFT = '1';\nPromise.reject(new Error('forgotten'));\nreturn true"
    late = "setTimeout(() => { throw new Error('late') }, 1);\nreturn true"
    # Timers of one length fire in the order in which they were set, so this looks once the error has been thrown.
    look = "new Promise((done) => setTimeout(() => done(typeof left === 'undefined' && !process.env.LEFT), 1))"
    assert verdicts(project, "javascript", spoil, late, look).passes == [True] * 3


def test_inline_javascript_sees_a_module_s_globals(project):
    hidden = "[typeof require, typeof fs, typeof module].every((type) => type === 'undefined')"
    shown = "process.mainModule.require('fs').existsSync('promptfooconfig.yaml') && !!crypto.subtle"
    verdicts(
        project, "javascript", hidden, shown, "const end = ';'; end.length === 1;", "context.provider.id() === 'echo'"
    )


def test_javascript_files_of_each_kind(project):
    project.write("lib/word.cjs", "exports.word = 'hi'")
    project.write("lib/old.js", "const { word } = require('./word.cjs'); exports.same = (output) => output === word")
    project.write("lib/new.mjs", "import { word } from './word.cjs'; export default async (output) => output === word")
    done = verdicts(
        project, "javascript", "file://lib/old.js:same", "file://lib/new.mjs", "file://lib/old.js:no", exit=100
    )
    assert done.passes == [True, True, False]
    assert "has no function no" in done.errors[2]


def test_python_files_import_their_own_siblings(project):
    project.write("random.py", "raise SystemExit('not the standard library')")
    for name in "ab":
        project.write(f"{name}/helper.py", f"NAME = '{name}'")
        source = f"import helper\nasync def get_assert(output, context):\n    return helper.NAME == '{name}'\n"
        project.write(f"{name}/check.py", source)
    verdicts(project, "python", "file://a/check.py", "file://b/check.py", "import random\nreturn True")


def test_a_missing_interpreter_is_named_and_only_needed_when_used(project):
    env = {"PATH": str(project.path), "PROMPTFOO_PYTHON": sys.executable}
    done = run_eval(project, "echo", [asserting("python", "True"), asserting("javascript", "true")], exit=100, env=env)
    assert done.passes == [True, False]
    assert "install Node.js" in done.errors[1]
    done = verdicts(project, "python", "True", exit=100, env={"PROMPTFOO_PYTHON": "/no/python"})
    assert "/no/python" in done.errors[0]


def test_a_python_provider_gets_promptfoo_s_arguments_and_keeps_its_state(project):
    project.write("words.json", ["a"])
    project.write(
        "model.py",
        """
        import os
        calls = []
        def call_api(prompt, options, context):
            calls.append(prompt)
            config = options["config"]
            return {"output": [calls, config["words"], context["vars"]["q"], os.environ["TEAM"]], "cost": 2}
        """,
    )
    model = provider("file://model.py", words="file://words.json", workers=1, pythonExecutable=sys.executable)
    done = run_eval(project, model | {"env": {"TEAM": "x"}}, ["one", "two"], env={"PROMPTFOO_PYTHON": "/no/python"})
    assert done.outputs == [[["one"], ["a"], "one", "x"], [["one", "two"], ["a"], "two", "x"]]
    assert done.responses[0]["cost"] == 2


def test_a_script_provider_s_faults_are_errors(project):
    project.write("model.py", "def ask(prompt, options, context):\n    return eval(prompt)\n")
    answers = ["{'error': 'down'}", "'text'", "{'output': None}", "1 / 0", "{'output': '', 'error': None}"]
    done = run_eval(project, "python:model.py:ask", answers, exit=100)
    expected = ["down", "must return a map with `output`", "no output", "division by zero (model.py, line 2)"]
    assert [part in error for part, error in zip(expected, done.errors, strict=False)] == [True] * 4
    assert done.passes == [False] * 4 + [True]
    assert "gone.py does not exist" in run_eval(project, "file://gone.py", ["hi"], exit=1).stderr


def test_a_slow_python_provider_runs_as_many_at_once_as_asked(project):
    project.write(
        "model.py",
        """
        import glob, time
        def call_api(prompt, options, context):
            open(f"arrived-{prompt}", "w").close()
            while len(glob.glob("arrived-*")) < 8:
                time.sleep(0.01)
            return {"output": prompt}
        """,
    )
    prompts = list("abcdefgh")
    assert run_eval(project, provider("file://model.py", timeout=WAIT_S * 1000), prompts, "-j", "8").outputs == prompts


JAVASCRIPT_PROVIDER = """
    module.exports = class {
      constructor(options) { this.size = options.config.size; this.waiting = []; }
      async callApi(prompt, context) {
        if (prompt === 'fatal') process.exit(3);
        await new Promise((go) => { if (this.waiting.push(go) >= this.size) this.waiting.forEach((each) => each()); });
        return { output: context.vars.q };
      }
    };
"""


def test_a_javascript_provider_s_calls_overlap_in_one_instance(project):
    project.write("model.js", JAVASCRIPT_PROVIDER)
    assert run_eval(project, provider("file://model.js", size=4), list("abcd"), "-j", "4").outputs == list("abcd")


def test_calls_that_overlap_a_fatal_one_are_answered(project):
    project.write("model.js", JAVASCRIPT_PROVIDER)
    done = run_eval(project, provider("file://model.js", size=1), ["a", "fatal", "c"], "-j", "4", exit=100)
    assert done.outputs == ["a", None, "c"]


def test_a_command_gets_the_prompt_as_one_argument(project):
    project.write("my script.sh", 'printf "\\033[1m%s\\033[0m|%s\\n" "$1" "$2"')
    prompt = "$(touch made); `touch made` 'x' * \"y\""
    assert run_eval(project, "exec:sh 'my script.sh' first", [prompt]).outputs == [f"first|{prompt}"]
    assert not (project.path / "made").exists()


def test_a_command_s_faults_are_errors(project):
    project.write("run.sh", 'eval "$1"')
    done = run_eval(project, "exec:sh run.sh", ["echo why >&2; exit 4", "echo only >&2", "echo ok"], exit=100)
    assert "sh exited with code 4\nwhy" in done.errors[0]
    assert "wrote only to standard error\nonly" in done.errors[1]
    assert done.passes == [False, False, True]
    assert "no-such-program" in run_eval(project, "exec:no-such-program", ["hi"], exit=100).errors[0]
    assert "needs a command" in run_eval(project, "exec:sh 'open", ["hi"], exit=1).stderr


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("id", ["file://model.py", "exec:sh start.sh"])
def test_nothing_outlives_the_runner(project, id, ending):
    """A grandchild holds a pipe open, so the pipe's end is that of the last process."""
    os.mkfifo(project.path / "pipe")
    project.write("start.sh", "sh -c 'echo; exec sleep 600' > pipe &\nwait")
    project.write("model.py", "import os\ndef call_api(*_):\n    os.system('sh start.sh')\n")
    project.write("promptfooconfig.yaml", {"prompts": ["hi"], "providers": [id], "tests": [{}]})
    with project.start("eval") as runner, open(project.path / "pipe", "rb", buffering=0) as pipe:
        assert pipe.read(1) == b"\n"
        runner.send_signal(ending)
        runner.communicate(timeout=WAIT_S)
        assert select.select([pipe], [], [], WAIT_S)[0]
        assert pipe.read(1) == b""
