def s(o,c): return "x"
def t(o,c): return True
def thr(o,c): raise Exception("b")
def get_transform(o,c): return o.upper()
