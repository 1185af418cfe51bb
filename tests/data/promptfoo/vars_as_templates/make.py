def get_var(name, prompt, other_vars):
    return {"output": f" {name} {other_vars['b']} "}
