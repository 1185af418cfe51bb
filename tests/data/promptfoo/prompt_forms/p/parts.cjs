exports.chat = () => ({ prompt: [{ role: "user", content: "{{x}}" }], config: { seed: 1 } });
