providers: [echo]
prompts:
  - '{% for turn in _conversation %}({{turn.input}}){% endfor %}{{a}}'
  - '[{"role": "user", "content": "{{a}} after {{_conversation | length}}: {{_conversation[0].input}}"}]'
tests:
  - vars: {a: 1}
  - vars: {a: 2}
    options: {transform: output + '!'}
  - {vars: {a: 3}, metadata: {conversationId: other}}
  - {vars: {a: 4}, options: {disableConversationVar: true}}
  - vars: {a: 5}
