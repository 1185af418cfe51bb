def make(config):
    return [{"vars": {"a": str(config)}, "providers": ["e1"]}]
