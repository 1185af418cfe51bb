def get_assert(output, context):
    return 0.5
