// The globals of a workflow script. This runs inside QuickJS, and `messages.rs` declares what it is sent and answers.
// A change that makes a script take another course must raise `DIALECT`, since stored scripts are replayed.

(evaluate, digest) => {
  const MAX_ITEMS = 4096;
  const MAX_OPEN_STEPS = 20_000;
  const MAX_LOADS = 1000;
  const MAX_NOTES = { phase: 1000, log: 2000, threw: 100 };
  const MAX_PROMPT_CHARS = 1 << 20;
  const MAX_RESULT_CHARS = 4 << 20;
  const MAX_TRIAL_CALLS = 300;
  const MAIN = "script";
  /** Marks a trial's made-up text, so that an option which is built from it is not judged. */
  const MADE_UP = "\u2039made up\u203a";
  const { parse, stringify } = JSON;

  /** The steps that have no result yet, by number. */
  const open = new Map();
  const unhandled = new Map();
  const noted = { phase: 0, log: 0, threw: 0 };
  const tried = new Set();
  const scriptNames = new Set([MAIN]);
  let reply = emptyReply();
  let mode = "run";
  let steps = 0;
  let loads = 0;
  let spent = 0;
  let currentPhase = "";
  /** How the script's body ended. */
  let end;

  function emptyReply() {
    return { calls: [], notes: [], requests: [] };
  }

  function clip(text, chars) {
    return String(text).slice(0, chars).toWellFormed();
  }

  function show(value) {
    try {
      return typeof value === "object" && !(value instanceof Error) ? stringify(value, plain) : String(value);
    } catch {
      return "[an object]";
    }
  }

  /** Keeps the values that JSON would silently empty or refuse. */
  function plain(_key, value) {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Promise) throw new TypeError("a promise stands where a value should be: await it first");
    return value instanceof Error || typeof value === "bigint" ? String(value) : value;
  }

  /** The innermost place in a script that the error passed through. */
  function locate(error) {
    for (const [, name, line] of String(error?.stack).matchAll(/(?:\(|at )([^\s():]+):(\d+)/g)) {
      if (scriptNames.has(name)) return { name, line: Number(line) };
    }
    return undefined;
  }

  function placeOf(error) {
    const found = locate(error);
    if (!found) return "";
    return found.name === MAIN ? `line ${found.line}` : `line ${found.line} of ${found.name}`;
  }

  function explain(error) {
    return clip([placeOf(error), show(error)].filter(Boolean).join(": "), 2000);
  }

  function note(kind, text) {
    if (mode === "run" && noted[kind]++ < MAX_NOTES[kind]) reply.notes.push({ [kind]: clip(text, 400) });
  }

  /** A mistake in the script fails the run, even where `parallel` or `try` would swallow an error. */
  function mistake(message) {
    const error = new TypeError(message);
    if (!end?.failed) end = { failed: explain(error) };
    return error;
  }

  function issue(loadsScript, prompt, options, label, phase) {
    if (open.size >= MAX_OPEN_STEPS) throw mistake(`more than ${MAX_OPEN_STEPS} agents are waiting at once`);
    const number = ++steps;
    const sorted = Object.entries(options).sort(([a], [b]) => (a < b ? -1 : 1));
    const json = stringify(Object.fromEntries(sorted), plain);
    const key = digest(`${loadsScript}${stringify(prompt)}${json}`);
    reply.calls.push({ number, loadsScript, key, label: clip(label, 200), phase: clip(phase, 200) });
    const place = placeOf(new Error());
    return new Promise((resolve, reject) => open.set(number, { prompt, json, place, resolve, reject }));
  }

  function agent(prompt, given) {
    if (typeof prompt !== "string" || prompt.trim() === "") {
      throw mistake(`agent() needs a prompt as its first argument, not ${clip(show(prompt), 80) || "an empty text"}`);
    }
    if (prompt.length > MAX_PROMPT_CHARS) throw mistake("the prompt is longer than 1 MiB: name a file instead");
    if (given != null && (typeof given !== "object" || Array.isArray(given))) {
      throw mistake("the second argument of agent() must be an object of options");
    }
    const { label, phase, ...options } = given ?? {};
    if (mode !== "run") return tryOut(options);
    return issue(false, prompt, options, label ?? prompt.trim(), phase ?? currentPhase);
  }

  function tryOut(options) {
    const json = stringify(options, plain);
    if (!tried.has(json) && !json.includes(MADE_UP) && tried.size < MAX_TRIAL_CALLS) {
      tried.add(json);
      reply.requests.push({ prompt: "a trial", options: parse(json), place: placeOf(new Error()) });
    }
    if (++steps > MAX_ITEMS + MAX_TRIAL_CALLS) return new Promise(() => {});
    return Promise.resolve(makeUp(options.schema ?? options.resultSchema, 0));
  }

  function makeUp(schema, depth) {
    const isYes = mode === "trialYes";
    if (Array.isArray(schema?.enum)) return schema.enum.at(isYes ? 0 : -1);
    if (depth > 6) return null;
    switch ([schema?.type].flat()[0] ?? (schema?.properties && "object")) {
      case "object":
        return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([k, it]) => [k, makeUp(it, depth + 1)]));
      case "array":
        return [makeUp(schema.items, depth + 1)];
      case "boolean":
        return isYes;
      case "integer":
      case "number":
        return isYes ? 100 : 1;
      default:
        return MADE_UP;
    }
  }

  function listOf(who, items) {
    if (typeof items !== "object" || typeof items?.[Symbol.iterator] !== "function") {
      throw new TypeError(`${who}() needs a list, not ${clip(show(items), 80)}`);
    }
    const list = [...items];
    if (list.length > MAX_ITEMS) throw mistake(`${who}() got ${list.length} items; the limit is ${MAX_ITEMS}`);
    return list;
  }

  async function orNull(work) {
    try {
      return await work();
    } catch (error) {
      note("threw", explain(error));
      return null;
    }
  }

  function parallel(thunks) {
    const start = (thunk) => orNull(() => (typeof thunk === "function" ? thunk() : thunk));
    return Promise.all(listOf("parallel", thunks).map(start));
  }

  function pipeline(items, ...given) {
    const stages = given.flat();
    if (stages.some((stage) => typeof stage !== "function"))
      throw mistake("each stage of pipeline() must be a function");
    const advance = async (item, index) => {
      let value = item;
      for (const stage of stages) value = await stage(value, item, index);
      return value;
    };
    return Promise.all(listOf("pipeline", items).map((item, index) => orNull(() => advance(item, index))));
  }

  function phase(title) {
    currentPhase = clip(title ?? "", 200);
    note("phase", currentPhase);
  }

  function log(...parts) {
    note("log", parts.map(show).join(" "));
  }

  async function workflow(which, args) {
    const options = typeof which === "string" ? { name: which } : { name: which?.name, scriptPath: which?.scriptPath };
    const name = options.scriptPath ?? options.name;
    if (typeof name !== "string") throw mistake("workflow() needs a name, or { scriptPath }");
    if (++loads > MAX_LOADS) throw mistake(`workflow() may be called ${MAX_LOADS} times in one run`);
    if (mode !== "run") return MADE_UP;
    const source = await issue(true, "", options, name, currentPhase);
    const tooDeep = () => Promise.reject(new Error("workflow() goes only one level deep"));
    return compile(source, name.replace(/[\s():]/g, "_"))(args, tooDeep, {})();
  }

  /**
   * A script is the body of a function, where `export` is not allowed. The compiler finds each one, so that the word
   * is never touched in a comment or a prompt. Line numbers stay true.
   */
  function compile(source, name) {
    scriptNames.add(name);
    const lines = source.replace(/^#!/, "//").split("\n");
    for (;;) {
      try {
        return evaluate(
          `(function (args, workflow, __exports) { return async function () { ${lines.join("\n")}\n}})`,
          name,
        );
      } catch (error) {
        const index = (locate(error)?.line ?? 0) - 1;
        const line = lines[index] ?? "";
        const changed = line
          .replace(/\bexport\s+(const|let|var)\s+meta\s*=/, "$1 meta = __exports.meta =")
          .replace(/(^|;)\s*export\s+(?=const|let|var|function|async|class)/, "$1");
        if (changed === line) throw error;
        lines[index] = changed;
      }
    }
  }

  function describe(meta) {
    const titles = Array.isArray(meta?.phases) ? meta.phases.slice(0, 64).map((it) => clip(it?.title ?? it, 200)) : [];
    return { name: clip(meta?.name ?? "", 200), description: clip(meta?.description ?? "", 400), phases: titles };
  }

  function start({ source, args, tokenBudget, mode: chosen }) {
    mode = chosen;
    const remaining = () => (tokenBudget === null ? Number.POSITIVE_INFINITY : Math.max(0, tokenBudget - spent));
    globalThis.budget = Object.freeze({ total: tokenBudget, spent: () => spent, remaining });
    const exported = {
      set meta(meta) {
        reply.meta = describe(meta);
        if (mode === "describe") throw new Error("only meta is wanted");
      },
    };
    let body;
    try {
      body = compile(source, MAIN)(args === null ? undefined : parse(args), workflow, exported);
    } catch (error) {
      end = { invalid: explain(error) };
      return;
    }
    if (mode === "describe" && !/\bexport\s+\w+\s+meta\b/.test(source)) return;
    body()
      .then(finish)
      .catch((error) => {
        if (!end?.failed) end = { failed: explain(error) };
      });
  }

  function finish(result) {
    const returned = stringify(result, plain) ?? "null";
    if (returned.length > MAX_RESULT_CHARS) throw new RangeError("the result is longer than 4 MiB: return a summary");
    end ??= { returned };
  }

  function deliver({ number, value, outputTokens }) {
    const step = open.get(number);
    if (!step) {
      reply.unknownStep = number;
      return;
    }
    open.delete(number);
    spent += outputTokens;
    if (value.loadError !== undefined) step.reject(new Error(value.loadError));
    else step.resolve(value.json === undefined ? (value.text ?? value.script ?? null) : parse(value.json));
  }

  function fetch({ number }) {
    const step = open.get(number);
    if (step) reply.requests.push({ prompt: step.prompt, options: parse(step.json), place: step.place });
    else reply.unknownStep = number;
  }

  function report() {
    for (const reason of unhandled.values()) note("threw", explain(reason));
    unhandled.clear();
    // As in Node, work that the script started and did not await is finished first.
    if (end && (end.returned === undefined || open.size === 0)) reply.end = end;
    else if (open.size === 0) reply.end = { failed: "the script waits for a promise that nothing can settle" };
    const json = stringify(reply);
    reply = emptyReply();
    return json;
  }

  /** A replay must see what the first run saw, so there is no clock and no chance. */
  function removeNondeterminism() {
    const forbid = (what, instead) => () => {
      throw new Error(`${what} is not available, since a script is replayed after a crash: ${instead}`);
    };
    const noClock = forbid("The current time", "pass it in args");
    const RealDate = Date;
    RealDate.now = noClock;
    globalThis.Date = new Proxy(RealDate, {
      apply: noClock,
      construct: (target, parts, subclass) =>
        parts.length === 0 ? noClock() : Reflect.construct(target, parts, subclass),
    });
    RealDate.prototype.constructor = Date;
    Math.random = forbid("Math.random()", "vary by the item's index");
    for (const name of ["WeakRef", "FinalizationRegistry", "performance", "Atomics", "SharedArrayBuffer"]) {
      delete globalThis[name];
    }
  }

  removeNondeterminism();
  const console = { log, info: log, warn: log, error: log, debug: log };
  const structuredClone = (value) => (value === undefined ? value : parse(stringify(value)));
  Object.assign(globalThis, { agent, parallel, pipeline, phase, log, console, structuredClone });
  Object.defineProperty(globalThis, "__trackRejection", {
    value: (promise, reason, isHandled) =>
      void (isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason)),
  });

  const handlers = { start, deliver, fetch };
  const receive = (json) => {
    const message = parse(json);
    handlers[message.type](message);
  };
  return { receive, report };
};
