prompts: ['{{out}}']
checks: [{type: contains, value: z}, {$ref: '#/checks/0'}]
