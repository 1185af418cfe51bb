providers: [{id: echo, label: 'in {{env.TZ}}'}]
prompts:
  - '{{env.BARE}}|{{env.QUOTED}}|{{env.SINGLE}}|{{env.UNEXPANDED}}|{{env.SEVERAL}}|{{env.HASH}}|{{env.BOTH}}|{{env.DERIVED}}'
  - '{{env.UNSET}}|{{env.UNSET | default("d")}}|{{env["BARE"] | upper}}|{% if env.BARE %}set{% endif %}|{{env.TZ}}|{{env.NAMED}}'
  - 'file://{{env.BARE}}.txt'
env: {DERIVED: '{{env.BARE}}!', BOTH: config}
tests:
  - vars: {a: '{{env.BARE}}'}
    providers: [in UTC]
    assert: [{type: contains, value: '{{env.BARE}}'}]
