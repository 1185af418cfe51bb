// Calls the user's JavaScript for script.c, one JSON request a line on descriptor 3.
// It is all one function, since what `node -e` declares at the top level is visible to inline code.
(function (require) {
  'use strict';
  const { AsyncLocalStorage } = require('node:async_hooks');
  const Module = require('node:module');
  const { Socket } = require('node:net');
  const { parse, stringify } = JSON;

  // Inline code sees the globals of a module, not the extras that `node -e` adds, some of them after this has run.
  const realGlobals = /^(process|console|crypt.)$/; // spelt out, the last name would change how `node -e` starts
  process.nextTick(() => {
    for (const name of ['require', 'module', 'exports', '__filename', '__dirname', ...Module.builtinModules]) {
      if (!realGlobals.test(name)) delete globalThis[name];
    }
  });
  process.execArgv = [];
  process.mainModule = { require: Module.createRequire(`${process.cwd()}/`) };

  const channel = new Socket({ fd: 3 });
  const currentCall = new AsyncLocalStorage();
  const mayWait = /Promise|async|then|set[TI]|queueMicrotask|fetch|import|process/;
  const made = new Map();

  function once(key, make) {
    if (!made.has(key)) made.set(key, make());
    return made.get(key);
  }

  function restoreEnvironment(saved) {
    for (const name of Object.keys(process.env)) if (!(name in saved)) delete process.env[name];
    Object.assign(process.env, saved);
  }

  async function callInline({ body, parameters, arguments: args = [], callResult, persistent }) {
    const compiled = once(`${parameters}\n${body}`, () => new Function(...parameters, body));
    const globals = new Set(Object.keys(globalThis));
    const saved = body.includes('process') && { folder: process.cwd(), environment: { ...process.env } };
    try {
      const result = await compiled(...args);
      return callResult && typeof result === 'function' ? await result(...args) : result;
    } finally {
      for (const name of persistent ? [] : Object.keys(globalThis)) if (!globals.has(name)) delete globalThis[name];
      if (saved) {
        process.chdir(saved.folder);
        restoreEnvironment(saved.environment);
      }
    }
  }

  // TypeScript as its compiler reads it: an import may leave out the extension, or name the .js that a .ts would give.
  function resolveTypeScript(specifier, context, next) {
    try {
      return next(specifier, context);
    } catch (error) {
      if (!specifier.startsWith('.')) throw error;
      const stem = specifier.replace(/\.[cm]?js$/, '');
      for (const ending of ['.ts', '.mts', '.cts', '/index.ts', '.js', '/index.js']) {
        try {
          return next(stem + ending, context);
        } catch {} // the first error is the one to tell
      }
      throw error;
    }
  }

  function allowTypeScript() {
    process.removeAllListeners('warning');
    Module.registerHooks?.({ resolve: resolveTypeScript });
  }

  async function callFile({ file, function: name, construct, export: className, orValue, arguments: args = [] }) {
    if (/\.[cm]?ts$/.test(file)) once('TypeScript', allowTypeScript);
    const namespace = await once(file, () => import(require('node:url').pathToFileURL(file)));
    let owner = namespace.default?.default ?? namespace.default ?? namespace;
    if (construct) {
      const Exported = className ? (namespace[className] ?? owner[className]) : owner;
      if (typeof Exported !== 'function') throw new Error(`${file} must export a class`);
      owner = once(`${file}\n${className}\n${stringify(construct)}`, () => new Exported(...construct));
    } else if (name && name in namespace) {
      owner = namespace;
    }
    const found = name ? owner[name] : owner;
    if (orValue && Array.isArray(found)) return found;
    if (typeof found !== 'function') {
      throw new Error(name ? `${file} has no function ${name}` : `${file} must export a function`);
    }
    return found.apply(owner, args);
  }

  function describe(error) {
    if (error?.code === 'ERR_UNKNOWN_FILE_EXTENSION') return `${error.message} (TypeScript needs Node 22.18 or newer)`;
    return error instanceof Error ? error.message : require('node:util').format(error);
  }

  // In promptfoo an assertion's context holds the provider itself, whose id is a method.
  function makeProviderIdCallable(context) {
    const id = context?.vars && context.provider?.id;
    if (typeof id === 'string') context.provider.id = () => id;
  }

  function serve(request) {
    const started = process.uptime();
    let open = true;
    function reply(answer) {
      if (!open) return;
      const line = stringify({ id: request.id, ms: (process.uptime() - started) * 1000, answer });
      open = false;
      channel.write(`${line}\n`);
    }
    const fail = (error) => reply({ thrown: describe(error) });
    const start = () => {
      makeProviderIdCallable(request.arguments?.[1]);
      (request.file ? callFile(request) : callInline(request)).then((value) => reply({ value })).catch(fail);
    };
    // Following a call through its promises slows every later one, so it is done only where there may be any.
    if (request.file || mayWait.test(request.body)) currentCall.run(fail, start);
    else start();
  }

  // An exception from a timer or a forgotten promise belongs to the call that made it, not to the one now running.
  process.on('uncaughtException', (error) => currentCall.getStore()?.(error));
  process.on('unhandledRejection', (error) => currentCall.getStore()?.(error));

  let unfinished = '';
  channel.setEncoding('utf8');
  channel.on('data', (chunk) => {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) serve(parse(line));
  });
  channel.on('close', () => process.exit());
  channel.write('{}\n');
})(require);
