module.exports = ({ vars, provider }) => `${provider.id} ${vars.x} {{x | upper}}`;
