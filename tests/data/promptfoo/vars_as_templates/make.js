module.exports = (name, prompt, vars) => ({ output: ` ${name} ${prompt.length} ${vars.b} ` });
