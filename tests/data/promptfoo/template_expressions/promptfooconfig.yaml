providers: [echo]
prompts:
  - |
    {{ 1 + 2 * 3 }} {{ (1 + 2) * 3 }} {{ 2 ** 3 ** 2 }} {{ -2 ** 2 }} {{ 7 % 4 * 2 }} {{ 2 * 7 // 4 }} {{ -7 // 2 }} {{ 1 / 0 }} {{ 0 / 0 }}
  - |
    {{ n ~ 1 + 2 }} {{ 1 + 2 ~ n }} {{ missing ~ 'x' }} {{ nothing ~ 'x' }} {{ nums + 1 }} {{ true + 1 }} {{ '3' * '4' }} {{ 'a' - 1 }}
  - |
    {{ n == '7' }} {{ n === '7' }} {{ missing == none }} {{ missing === none }} {{ '' == 0 }} {{ nums == '3,1,2' }} {{ [] == [] }} {{ nothing == 0 }}
  - |
    {{ 'a' < 'b' }} {{ '10' < '9' }} {{ '10' < 9 }} {{ missing < 1 }} {{ nothing < 1 }} {{ 3 > 2 > 1 }} {{ n >= 7 }} {{ n != 7 }} {{ n !== 7 }}
  - |
    {{ not n == 8 }} {{ not (n == 8) }} {{ not zero }} {{ not n > 9 }} {{ not 'x' in user.tags }} {{ not missing is defined }}
  - |
    {{ zero or 'else' }} {{ n and 'then' }} {{ zero and 'then' }} [{{ missing or nothing }}] {{ zero or '' or 3 }}
  - |
    {{ 'x' in user.tags }} {{ 'z' not in user.tags }} {{ 'role' in user }} {{ 'da' in name }} {{ '3' in nums }}
  - |
    {{ 'x' in missing }}
  - |
    [{{ 'a' if zero }}] {{ 'a' if zero else 'b' }} {{ ('a' if n else 'b') | upper }}
  - |
    {{ n is odd }} {{ n is even }} {{ n is divisibleby(7) }} {{ n is number }} {{ name is string }} {{ user is mapping }} {{ nums is iterable }} {{ nothing is none }} {{ missing is undefined }} {{ n is not defined }} {{ n is gt(3) }} {{ 'ab' is lower }} {{ name is upper }}
  - |
    {{ n is nosuchtest }}
  - |
    {{ name.length }} {{ nums.length }} {{ name[0] }} [{{ nums[9] }}] [{{ nums[-1] }}] {{ rows[1].k }} {{ rows[0]['v'] }} {{ emoji.length }} {{ nums['0'] }}
  - |
    {{ {a: 1, 'b c': [1, 2]} | dump }} {{ [1, [2, none], 'x'] }} {{ {a: 5}.a }} {{ (1, 2) }}
  - |
    {{ "a\tb\n\"c\" \\ \q" }} {{ 1.50 }} {{ 1. }} {{ True }} {{ none }}|
  - |
    {{ größe }} {{ my-var }} {{ $dollar }}
  - |
    {{ name.toUpperCase() }} {{ name.slice(1, -1) }} {{ name.substring(5, 2) }} {{ name.indexOf('L') }} {{ name.includes('da') }} {{ name.startsWith('ad') }} {{ name.endsWith('CE') }} {{ name.replace('a', 'o') }} {{ name.replaceAll('a', 'o') }} {{ '-'.repeat(3) }} {{ name.split('') | join('.') }}
  - |
    {{ nums.join() }} {{ nums.join(' & ') }} {{ nums.slice(1) }} {{ nums.includes(2) }} {{ nums.indexOf(2) }} {{ (2.5).toFixed() }} {{ (1.005).toFixed(2) }} {{ (n / 3).toFixed(3) }} {{ n.toString() ~ 1 }} {{ (0.125).toFixed(2) }}
  - |
    {{ name.nosuchmethod() }}
  - |
    {{ nosuchfunction() }}
  - |
    {{ range(3) }} {{ range(2, 5) }} {{ range(10, 0, -3) }} {{ range(0, 1, 0.25) }} [{{ range(3, 1) }}]
  - |
    {{ 1 + }}
  - |
    {{ a b }}
  - |
    {{ }} x
  - |
    {{ nums.0 }}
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
