providers: [echo]
prompts:
  - |
    {% for x in nums %}{{ loop.index }}/{{ loop.length }}:{{ loop.revindex }}{{ loop.revindex0 }}{{ loop.index0 }}{{ loop.first }} {% endfor %}[{{ x }}]
  - |
    {% for a, b in [[1, 2], [3]] %}{{ a }}-{{ b }};{% endfor %}{% for c in 'añb' %}<{{ c }}>{% endfor %}
  - |
    {% for k in user %}{{ k }}{% else %}none{% endfor %} {% for x in missing %}x{% else %}none{% endfor %} {% for x in n %}x{% endfor %}
  - |
    {% for r in rows %}{% for x in nums %}{{ loop.index }}{% endfor %}:{{ loop.index }} {% endfor %}
  - |
    {% set total = 0 %}{% for x in nums %}{% set total = total + x %}{% set inner = x %}{% endfor %}{{ total }} [{{ inner }}]
  - |
    {% for x in nums %}{% set n = x %}{% endfor %}{{ n }} {% if n %}{% set y = 2 %}{% endif %}{{ y }}
  - |
    {% set a, b = 5 %}{{ a }}{{ b }} {% set text %}<{{ n }}>{% endset %}{{ text | length }}
  - |
    {% macro f(a, b=2, c='z') %}{{ a }}{{ b }}{{ c }}{{ n }}{% endmacro %}{{ f(1) }} {{ f(1, 3) }} {{ f(1, c=9) }} {{ f(a=4) }} {{ f() }}
  - |
    {% macro down(i) %}{{ i }}{% if i > 0 %}{{ down(i - 1) }}{% endif %}{% endmacro %}{{ down(3) }}
  - |
    {% set g = 1 %}{% macro m() %}{% set g = 2 %}{{ g }}{% endmacro %}{{ m() }}{{ g }}
  - |
    {% macro box(t) %}[{{ t }}:{{ caller() }}]{% endmacro %}{% for x in nums %}{% call box('t') %}in {{ x }}{% endcall %}{% endfor %}
  - |
    {% filter upper %}loud {{ name }}{% endfilter %} {% filter replace('a', 'b') %}aa{% endfilter %}
  - |
    {% if zero %}a{% elseif n %}b{% endif %}{% if '' %}c{% elif '0' %}d{% endif %}{% if {} %}e{% endif %}
  - |
    a {#- gone -#} b {{ n -}}  c {% raw %}{% if %}{{ x }}{% endraw %} {% verbatim %}{{ y }}{% endverbatim %}
  - |
    {% if n %}never closed
  - |
    {% endif %} alone
  - |
    {% include "other.txt" %} x
  - |
    {% for x in nums if x > 1 %}{{ x }}{% endfor %}
  - |
    open {% if
  - |
    open {{ n }} and {# this
  - |
    {{ n }} then {{
     n }}
  - |
    {% if n and
      name %}two lines{% endif %}
  - |
    {# two
     lines #}{{ n }}
  - |
    {% raw %}{{ open{% endraw %} {{ n }}
  - |
    braces { n } }} {{ n }} %}
tests:
  - description: one
    vars:
      name: ada LOVELACE
      n: 7
      zero: 0
      nothing: null
      empty: []
      nums: [3, 1, 2]
      html: <b>&"'
      lines: "a\nb\n\nc"
      emoji: a😀
      größe: big
      $dollar: buck
      user: {role: admin, tags: [x, y]}
      rows: [{k: a, v: 1}, {k: b, v: 2}]
