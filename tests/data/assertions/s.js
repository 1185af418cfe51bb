module.exports = {
  str: () => "x",
  num: () => 5,
  yes: () => true,
  thr: () => { throw Error("b"); },
  obj: () => ({ a: 1 }),
  nul: () => null,
};
