"""Records the experiments from a real model. Options not listed here go to `stilltrue check`."""

import argparse
import signal
import subprocess
import sys

import ollama_models
import ollama_server


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--stilltrue", default="stilltrue", help="the program to run")
    parser.add_argument("--mode", choices=["record", "fill"], default="record", help="fill records what is missing")
    parser.add_argument("--model", help="default: the most capable small model that can be fetched")
    parser.add_argument("--upstream", help="a server that already has --model; default: a private Ollama")
    parser.add_argument("--threads", type=int, help="inference threads; kept with the model, and part of its digest")
    options, check_arguments = parser.parse_known_args()
    if options.upstream and not options.model:
        parser.error("--upstream needs --model")
    if options.upstream and options.threads:
        parser.error("--threads applies to the private Ollama, not to --upstream")
    return options, check_arguments


def run_to_its_end(command: list[str]) -> int:
    """Unlike subprocess.call(), this lets an interrupted run stop its workers and close its cassettes."""
    with subprocess.Popen(command) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            process.terminate()
            process.wait()
            raise


def record(options: argparse.Namespace, check_arguments: list[str]) -> int:
    check = [options.stilltrue, "check", "--mode", options.mode, *check_arguments]
    if options.upstream:
        return run_to_its_end([*check, "--upstream", options.upstream, "--model", options.model])

    with ollama_server.serve(ollama_server.cache_folder() / "home") as server:
        model = options.model or ollama_models.obtain_best(server)
        ollama_models.obtain(server, model)
        if options.threads:
            ollama_models.create(server, model, [f"FROM {model}", f"PARAMETER num_thread {options.threads}"])
        ollama_models.check_chat_template(server, model)
        print(f"recording from {model}", file=sys.stderr)
        return run_to_its_end([*check, "--upstream", server.url, "--model", model])


def main() -> int:
    # As an exception, a request to terminate stops the server on its way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return record(*parse_arguments())
    except (ollama_server.OllamaError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted: `make record MODE=fill` resumes", file=sys.stderr)
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
