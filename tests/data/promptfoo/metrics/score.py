def score(named, context):
    return {"pass": False, "score": named["miss"] / 4, "reason": "mine"}
