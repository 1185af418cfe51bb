def get_var(name, prompt, other_vars):
    return {"error": "no such record"}
