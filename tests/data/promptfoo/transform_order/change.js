exports.shout = async (output) => output.toUpperCase();
