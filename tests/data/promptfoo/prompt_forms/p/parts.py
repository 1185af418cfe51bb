def chat(context):
    return [{"role": "user", "content": context["vars"]["x"]}]


def broken(context):
    raise ValueError("no prompt today")
