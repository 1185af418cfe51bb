"""Edits to mellea 0.7.0's source, each of a kind that a release could make."""

from typing import NamedTuple


class Edit(NamedTuple):
    """Replaces every `old` in `file`, a path inside the package."""

    file: str
    old: str
    new: str


class Mutation(NamedTuple):
    entry: str
    name: str
    edit: Edit
    verdict: str = "regressed"


BASE = "core/base.py"
JUDGE = "core/requirement.py"
OLLAMA = "backends/ollama.py"
OPENAI = "backends/openai.py"
SAMPLING = "stdlib/sampling/base.py"
HELPERS = "stdlib/requirements/requirement.py"
INSTRUCTION = "stdlib/components/instruction.py"
STUB = "stdlib/components/genstub.py"
DEFAULT_TEMPLATE = "templates/prompts/default/Instruction.jinja2"
GRANITE_TEMPLATE = "templates/prompts/granite/Instruction.jinja2"


def before(file, anchor, text):
    return Edit(file, anchor, text + anchor)


def after(file, anchor, text):
    return Edit(file, anchor, anchor + text)


def thunk_method(source):
    return before(BASE, "    def is_computed(self) -> Literal[True]:", source)


def after_each_attempt(statement):
    return after(SAMPLING, "result.parsed_repr = action.parse(result)", f"\n                {statement}")


def ollama_reply(expression):
    """`text` is the reply as it came."""
    return Edit(OLLAMA, "value += content_chunk", f"value += (lambda text: {expression})(content_chunk)")


def openai_reply(expression):
    return ollama_reply(expression)._replace(file=OPENAI)


def ollama_schema(expression):
    """`schema` is the JSON Schema about to be sent."""
    return Edit(OLLAMA, "=_format.model_json_schema()", f"=(lambda schema: {expression})(_format.model_json_schema())")


def reserved_names(expression):
    """`names` is the list as it stands."""
    names = "[field.name for field in fields(ExtractedArgs())]"
    return Edit(STUB, names, f"(lambda names: {expression})({names})")


FORWARD_TO_THE_MODEL = """\
    def __getattr__(self, name):
        schema = self._generate_log.extra["format"]
        if schema is None or name.startswith("_"):
            raise AttributeError(name)
        return getattr(schema.model_validate_json(self.value), name)

"""

MUTATIONS = [
    Mutation("KB1", "thunk forwards to the model", thunk_method(FORWARD_TO_THE_MODEL), "resolved"),
    Mutation(
        "KB1",
        "parsed_repr is the model",
        after_each_attempt("result.parsed_repr = format.model_construct() if format else result.parsed_repr"),
    ),
    Mutation("KB2", "OpenAI closes cut JSON", openai_reply("""text if text.endswith('}') else text + '"]}'""")),
    Mutation(
        "KB2",
        "Ollama gets a default token limit",
        Edit(OLLAMA, "options=self._make_backend", "options={'num_predict': 512} | self._make_backend"),
    ),
    Mutation(
        "KB3",
        "a second parameter gets the text",
        Edit(
            JUDGE,
            "self.validation_fn(ctx)",
            "self.validation_fn(*(ctx, ctx.last_output().value)[: self.validation_fn.__code__.co_argcount or 1])",
        ),
    ),
    Mutation(
        "KB3",
        "contexts gain lower()",
        before(BASE, "    def last_turn(", "    def lower(self):\n        return self.last_output().value.lower()\n\n"),
    ),
    Mutation("KB4", "validators get trimmed text", Edit(HELPERS, "fn(o.value)", "fn(o.value.strip())")),
    Mutation(
        "KB4",
        "validators get the parsed model",
        Edit(
            HELPERS,
            "fn(o.value)",
            "fn(f.model_validate_json(o.value) if (f := o._generate_log.extra['format']) else o.value)",
        ),
    ),
    Mutation(
        "KB4",
        "ainstruct() drops requirements beside format=",
        before("stdlib/functional.py", "    return await aact(\n        i,", "    format and i.requirements.clear()\n"),
    ),
    Mutation(
        "KB5", "default context keeps turns", Edit("stdlib/context/simple.py", "return []", "return self.as_list()")
    ),
    Mutation("KB5", "response models are renamed", Edit(STUB, '}Response"', '}Result"')),
    Mutation("KB6", "one more name is reserved", reserved_names("[*names, 'deadline']")),
    Mutation("KB6", "one name is freed", reserved_names("[name for name in names if name != 'f_args']")),
    Mutation("KB6", "defaults are not sent", Edit(STUB, "bound_arguments.apply_defaults()", "")),
    Mutation("KB6", "no name is reserved", reserved_names("[]"), "resolved"),
    Mutation("KB7", "OpenAI gets a developer message", Edit(OPENAI, '{"role": "system"', '{"role": "developer"')),
    Mutation("KB7", "default template drops the prefix", Edit(DEFAULT_TEMPLATE, "{{- prefix }}", "")),
    Mutation(
        "KB9",
        "only failed verdicts are kept",
        Edit(SAMPLING, "append(sample_slice.validation)", "append([v for v in sample_slice.validation if not v[1]])"),
    ),
    Mutation("KB9", "an exhausted loop is a success", Edit(SAMPLING, "  success=success,", "  success=True,")),
    Mutation("KB10", "instructions show check()", Edit(INSTRUCTION, "and not r.check_only", "")),
    Mutation("KB10", "generative functions show check()", Edit(STUB, "and not r.check_only", "")),
    Mutation(
        "KB11",
        "Ollama requires every field",
        ollama_schema("schema | {'required': list(schema['properties'])}"),
    ),
    Mutation(
        "KB11",
        "OpenAI is shown the schema",
        before(
            OPENAI,
            "        extra_params: dict[str, Any] = {}\n        if _format is not None:",
            "        if _format:\n            conversation[-1]['content'] += str(_format.model_json_schema())\n",
        ),
    ),
    Mutation("KB12", "Ollama strips fences", ollama_reply("text.removeprefix('```json').removesuffix('```')")),
    Mutation("KB12", "OpenAI drops leading prose", openai_reply("text[max(text.find('{'), 0) :]")),
    Mutation("KB13", "format= validates", after_each_attempt("format and format.model_validate_json(result.value)")),
    Mutation("KB13", "an empty reply becomes an object", ollama_reply("text or '{}'")),
    Mutation(
        "KB20",
        "generative functions get a strategy",
        Edit(STUB, ".strategy = strategy", ".strategy = strategy or mfuncs.RejectionSamplingStrategy(loop_budget=2)"),
        "resolved",
    ),
    Mutation("KB20", "the strategy is dropped", Edit(STUB, "strategy=extracted.strategy", "strategy=None")),
    Mutation(
        "KB21",
        "the list is copied",
        Edit(INSTRUCTION, "None else requirements", "None else list(requirements)"),
        "resolved",
    ),
    Mutation("KB21", "requirements are edited in place", Edit(INSTRUCTION, "r = deepcopy(req)", "r = req")),
    Mutation(
        "KB22",
        "only the first word counts",
        Edit(JUDGE, "for word in word_splits]", "for word in word_splits[:1]]"),
        "resolved",
    ),
    Mutation("KB22", "any substring counts", Edit(JUDGE, "[word.upper() for word in word_splits]", "output.upper()")),
    Mutation("KB23", "errors are raised again", Edit(SAMPLING, "if not slices:", "if True:"), "resolved"),
    Mutation(
        "KB23",
        "the last attempt is called a success",
        Edit(
            SAMPLING,
            "if s_result.success:",
            "s_result.success |= any(producer_results)\n            if s_result.success:",
        ),
    ),
]

HARMLESS_EDITS = [
    Edit(DEFAULT_TEMPLATE, "Fulfill the following requirements:", "Rules to follow:"),
    Edit(DEFAULT_TEMPLATE, "Here is some grounding context:", "Sources:"),
    Edit(DEFAULT_TEMPLATE, "{{- description -}}", "Task: {{ description -}}"),
    Edit(GRANITE_TEMPLATE, "Ensure that the response fulfills the following requirements:", "## Constraints"),
    Edit(GRANITE_TEMPLATE, "* {{ req -}}", "{{ loop.index }}. {{ req -}}"),
    before(GRANITE_TEMPLATE, "{% block prefix %}", "Read all of this before you answer.\n"),
    Edit("templates/prompts/default/Requirement.jinja2", "Please check the following requirement", "Test this rule"),
    Edit("templates/prompts/default/GenerativeStub.jinja2", "Your task is to imitate", "Work out"),
    Edit(SAMPLING, "The following requirements failed before:", "Last time you missed:"),
    Edit(SAMPLING, "Sampling was successful.", "Done sampling."),
    Edit(STUB, "_disallowed_param_names", "_RESERVED"),
    Edit(INSTRUCTION, "_repair_string", "_feedback"),
    Edit(OLLAMA, "_simplify_and_merge", "_merged_options"),
    before(STUB, "class PreconditionException", "# Raised before any call.\n"),
]
