import json
import sys

print(" said", json.loads(sys.argv[1])["vars"]["x"])
