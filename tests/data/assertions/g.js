module.exports = class {
  constructor(options) { this.config = options.config; }
  id() { return "grader"; }
  async callApi(prompt) {
    const reply = this.config.replies[0];
    if (reply === "ERROR") return { error: "down" };
    if (reply === "ECHO") return { output: JSON.stringify({ pass: true, reason: prompt }) };
    if (reply === "ECHOA") return { output: JSON.stringify({ category: "A", reason: prompt }) };
    return { output: reply };
  }
  async callEmbeddingApi(text) { return { embedding: JSON.parse(text) }; }
};
