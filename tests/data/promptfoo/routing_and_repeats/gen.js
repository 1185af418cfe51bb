module.exports=[{vars:{a:"js"},providers:["e1"]}]
