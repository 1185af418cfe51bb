providers: [echo]
prompts: ['{{a}}']
defaultTest: {vars: {b: bee, o: {k: 1}, nul: null}}
tests:
- vars: {a: '{{nope}} {{b|upper}}'}
- vars: {a: '{{nope|default("d")}} {{b|upper}}'}
- vars: {a: '{% if nope %}y{% else %}n{% endif %}'}
- vars: {a: '{{nope.x}} {{b|upper}}'}
- vars: {a: '{{o.x}} {{b|upper}}'}
- vars: {a: '{{env.NOPE}} {{b|upper}}'}
- vars: {a: '{% for i in [1,2] %}{{i}}{% endfor %}'}
- vars: {a: '{% raw %}{{b|upper}}{% endraw %}'}
- vars: {a: '{{1+1}} {{ "s" }}'}
- vars: {a: '{{nope|upper}} {{b|upper}}'}
- vars: {a: '{{nope}} {{b}}'}
- vars: {a: '{{b}} {{nope}} {{b}}'}
- vars: {a: '{{nul}} {{b}}'}
- vars: {a: '{{b}}{{b}}{{b}}{{b}}{{b}}{{b}}{{b}}{{ nope }}'}
- vars: {a: '{{ 7 }} {{true}}'}
- vars: {a: '{% set z = 1 %}{{z}}'}
- vars: {a: 'x {{ b ~ nope }}'}
- vars: {a: 'x {# open'}
- vars: {a: '{{nope-x}} {{nope[0]}}'}
- vars: {a: '{{ a b }} {{nope}}'}
- vars: {a: '{"x": {"y": 1}} {{'}
- vars: {a: file://s.wav}
- vars: {a: '{% for i in list %}{{i}}{% endfor %}', list: [1, 2]}
- vars: {a: '{% for k, v in o %}{{k}}{% endfor %}'}
- vars: {a: '{{ nope ~ b }}'}
- vars: {a: '{{b | upper}}', b: "two newlines\n\n"}
- vars: {a: '{{o}} {{o.k}}'}
- vars: {a: '{{a}}!'}
- vars: {a: '{{ a b }}'}
- vars: {a: 'run {{__repeatIndex}}'}
- vars: {a: '{% if not nope %}x{% endif %}'}
- vars: {a: '{% if b %}x{% endif %}{# c #}'}
- vars: {a: file://template.txt}
- vars: {a: file://dot.png}
- vars: {a: [file://data.json, z]}
- vars: {a: file://make.js}
- vars: {a: file://make.py}
- vars: {a: file://refuse.py}
- vars: {a: '{{b}} {{b | upper}}'}
  assert: [{type: javascript, value: 'context.vars.a === "bee {{b | upper}}".replace("BEE", "{" + "{b | upper}}")'}]
