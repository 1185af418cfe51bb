"""Puts an instruction model on an Ollama server, and checks that the model is shown whole conversations."""

import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ollama_server import OllamaError, Server, run_quietly


@dataclass(frozen=True)
class ChatFormat:
    """How a model was trained to read a conversation."""

    before_role: str
    after_role: str
    end_of_turn: str
    default_system: str = ""

    def modelfile_lines(self) -> list[str]:
        """Ollama imports weights without their Jinja template, so it needs one in its own language."""
        turn = f"{self.before_role}{{{{ .Role }}}}{self.after_role}{{{{ .Content }}}}{self.end_of_turn}\n"
        template = f"{{{{ range .Messages }}}}{turn}{{{{ end }}}}{self.before_role}assistant{self.after_role}"
        lines = [f'TEMPLATE """{template}"""', f"PARAMETER stop {self.end_of_turn}"]
        if self.default_system:
            lines.append(f"SYSTEM {self.default_system}")
        return lines


def chatml(default_system: str = "") -> ChatFormat:
    return ChatFormat("<|im_start|>", "\n", "<|im_end|>", default_system)


GRANITE = ChatFormat("<|start_of_role|>", "<|end_of_role|>", "<|end_of_text|>")
QWEN = chatml("You are Qwen, created by Alibaba Cloud. You are a helpful assistant.")
SMOLLM = chatml("You are a helpful AI assistant named SmolLM, trained by Hugging Face")


@dataclass(frozen=True)
class HubModel:
    """A model on Hugging Face. Without `gguf`, its safetensors are quantised to 8 bits."""

    name: str  # mellea picks its prompt templates by this name, so it must say what the model is
    repository: str
    chat_format: ChatFormat
    gguf: str = ""


# Small enough for a CPU, the most capable first.
HUB_MODELS = [
    HubModel("granite-4.0-1b:q4_K_M", "ibm-granite/granite-4.0-1b-GGUF", GRANITE, "granite-4.0-1b-Q4_K_M.gguf"),
    HubModel("qwen2.5-1.5b-instruct:q8_0", "Qwen/Qwen2.5-1.5B-Instruct", QWEN),
    HubModel("qwen2.5-0.5b-instruct:q8_0", "Qwen/Qwen2.5-0.5B-Instruct", QWEN),
    HubModel("smollm2-360m-instruct:q8_0", "HuggingFaceTB/SmolLM2-360M-Instruct", SMOLLM),
    HubModel("smollm2-135m-instruct:q8_0", "HuggingFaceTB/SmolLM2-135M-Instruct", SMOLLM),
]


def create(server: Server, name: str, modelfile_lines: list[str], *options: str) -> None:
    """Makes the model `name` from the lines of a Modelfile."""
    with tempfile.TemporaryDirectory() as folder:
        modelfile = Path(folder) / "Modelfile"
        modelfile.write_text("\n".join(modelfile_lines) + "\n", encoding="utf-8")
        server.command("create", name, "--file", str(modelfile), *options)


def check_chat_template(server: Server, name: str) -> None:
    """Raises unless every turn reaches the model: with no template, Ollama drops the system message silently."""
    roles = ["system", "user", "assistant", "user"]
    messages = [{"role": role, "content": f"{role} turn {number}"} for number, role in enumerate(roles)]
    reply = server.request("/api/chat", {"model": name, "messages": messages, "_debug_render_only": True})
    rendered = reply.get("_debug_info", {}).get("rendered_template")
    if rendered is None:
        raise OllamaError("this Ollama is too old to show a rendered chat template; 0.24 can")
    for message in messages:
        if message["content"] not in rendered:
            raise OllamaError(f"the chat template of {name} drops the {message['role']} message")


def _import_from_hub(server: Server, model: HubModel) -> None:
    if not shutil.which("uvx"):
        raise OllamaError("uv is needed to download from Hugging Face, and is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        download = ["uvx", "--from", "huggingface_hub", "hf", "download", model.repository, "--local-dir", folder]
        for pattern in [model.gguf] if model.gguf else ["*.json", "model*.safetensors"]:
            download += ["--include", pattern]
        run_quietly(download)
        lines = [f"FROM {Path(folder) / model.gguf}", *model.chat_format.modelfile_lines()]
        create(server, model.name, lines, *([] if model.gguf else ["--quantize", "q8_0"]))


def obtain(server: Server, name: str) -> None:
    """Makes sure that the server has `name`: one of HUB_MODELS, or else a model in Ollama's library."""
    if name in (model["name"] for model in server.request("/api/tags")["models"]):
        return
    print(f"fetching {name}", file=sys.stderr)
    if hub_model := next((model for model in HUB_MODELS if model.name == name), None):
        _import_from_hub(server, hub_model)
    else:
        server.command("pull", name)


def obtain_best(server: Server) -> str:
    """Returns the name of the first of HUB_MODELS that can be had."""
    for model in HUB_MODELS:
        try:
            obtain(server, model.name)
            return model.name
        except OllamaError as error:
            print(error, file=sys.stderr)
    raise OllamaError("no trained model could be fetched, so nothing was recorded")
