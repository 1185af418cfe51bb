module.exports = (named, context) => ({ pass: named.miss > 0, score: context.threshold / context.componentResults.length, reason: "mine" });
