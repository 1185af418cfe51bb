- role: user
  content: {{x}}
