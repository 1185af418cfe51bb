providers: [echo]
prompts:
  - |
    {{ -3 | abs }} {{ 2.5 | round }} {{ -2.5 | round }} {{ 2.567 | round(2, 'floor') }} {{ 2.1 | round(0, 'ceil') }} {{ '12px' | int }} {{ 'x' | int(5) }} {{ '1.5e2z' | float }} {{ 'ff' | int(0, 16) }} [{{ 'x' | float }}] {{ 3.9 | int }}
  - |
    {{ [1,2,3,4,5] | batch(2) | dump }} {{ [1,2,3] | batch(2, 'x') | dump }} {{ [1,2,3,4,5] | slice(3) | dump }} {{ [1,2,3,4] | slice(3, 'x') | dump }}
  - |
    [{{ 'ab' | center(6) }}] [{{ 'ab' | center(7) }}] [{{ 'ab' | center(3) }}] [{{ 'abc' | center(2) }}]
  - |
    {{ nothing | default('d') }}|{{ '' | d('d', true) }} {{ '' | default('k', boolean=true) }}
  - |
    {{ {b: 1, A: 3, c: 2} | dictsort | dump }} {{ {b: 1, A: 3, c: 2} | dictsort(false, 'value') | dump }}
  - |
    {{ user | dump(4) }} {{ nums | dump('\t') }} [{{ missing | dump }}] {{ nothing | dump }} {{ empty | dump(2) }} {{ user | dump(indent=2) }}
  - |
    {{ html | escape | escape }} {{ html | safe | escape }} {{ html | e | forceescape }} {{ '`\\' | e }} {{ n | e }}
  - |
    {{ name | first }} {{ name | last }} [{{ empty | first }}] {{ name | reverse }} {{ nums | reverse }} {{ name | list | length }} {{ user | list | dump }}
  - |
    {{ missing | first }}
  - |
    {% for k, group in rows | groupby('k') %}{{ k }}={{ group | length }} {% endfor %}
  - |
    {{ lines | indent }}|{{ lines | indent(2, true) }}|{{ lines | nl2br }}
  - |
    {{ nums | join }} {{ [1, none, 'a'] | join('-') }} {{ missing | length }} {{ user | length }} [{{ n | length }}] {{ emoji | length }}
  - |
    {{ name | join(',') }}
  - |
    {{ missing | join(',') }}
  - |
    {{ 'Straße ÉCOLE' | upper }} {{ 'ÉCOLE ΟΔΟΣ' | lower }} {{ 'éCOLE  d\'été x-y' | title }} [{{ missing | upper }}]
  - |
    {{ n | upper }}
  - |
    {{ missing | trim }}
  - |
    {{ nums | select('odd') }} {{ nums | reject('odd') }} {{ [0, 1, ''] | select }} {{ nums | select('gt', 1) }} {{ [{a: 1}, {a: 0}] | selectattr('a') | dump }} {{ [{a: 1}, {a: 0}] | rejectattr('a') | dump }}
  - |
    {{ 'aaaa' | replace('a', 'b', 2) }} {{ 'abc' | replace('', '-') }} {{ 121 | replace(1, 3) }} {{ 'a1b22' | replace(r/\d+/g, '<$&>') }} {{ 'aA' | replace(r/A/i, 'x') }} [{{ missing | replace('a', 'b') }}]
  - |
    {{ ['b', 'C', 'a'] | sort }} {{ ['b', 'C', 'a'] | sort(false, true) }} {{ [10, 9, 2] | sort(true) }} {{ rows | sort(attribute='v', reverse=true) | join('', 'k') }}
  - |
    {{ rows | sum('v') }} {{ nums | sum(none, 10) }} {{ n | string | length }} [{{ '  x \n' | trim }}]
  - |
    {{ '<p>a  <b>b</b></p>\n\n\n<!-- c -->d' | striptags }}|{{ '<p> a  b </p>\n\n\n\nd' | striptags(true) }}
  - |
    {{ 'one two three' | truncate(7) }} {{ 'one two three' | truncate(6, true) }} {{ 'onetwo' | truncate(3, false, '!') }} {{ 'short' | truncate(5) }}
  - |
    {{ 'a b/é?' | urlencode }} {{ {a: 'x y', b: 2} | urlencode }} {{ [['k', 'v']] | urlencode }} {{ 'one, two é' | wordcount }} [{{ '' | wordcount }}]
  - |
    {{ 'not json' | load }}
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
