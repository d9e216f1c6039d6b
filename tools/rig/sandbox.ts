// A throwaway home, project and agent directory, with the scripted model as the only provider.

import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { BUILT } from "../../extension/client/binary.js";
import { Model } from "./model.ts";
import { kill, type Process, processesUnder } from "./processes.ts";
import { PROVIDERS, type ProviderName } from "./providers.ts";
import { until } from "./wait.ts";

export const REPOSITORY = resolve(import.meta.dirname, "../..");
export const PI = join(REPOSITORY, "node_modules/.bin/pi");
export const INSPECT = join(BUILT, "pi-sub-inspect");
export const SHELL = join(BUILT, "pi-sub");

/** A dollar for each million tokens. */
const cost = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
const MODELS = [
  { id: "plain", cost },
  { id: "other", cost },
  { id: "thinker", cost, reasoning: true },
];

export interface Options {
  /** The Pi CLI to run. */
  pi?: string;
  /** The default model's provider, and so its wire format. Otherwise it is `scripted`, on chat completions. */
  provider?: ProviderName;
  /** Added to Pi's `settings.json`. By default this checkout is the one installed package. */
  settings?: object;
  /** Added to an environment that inherits nothing. */
  env?: Record<string, string>;
  /** Off unless asked for, since a spare costs a start of Pi that most tests have no use for. */
  warmStart?: boolean;
}

export interface Finished {
  code: number;
  stdout: string;
  stderr: string;
}

export class Sandbox {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "pi-rig-")));
  readonly agentDir = join(this.root, "agent");
  readonly cwd = join(this.root, "project");
  readonly model: Model;
  readonly pi: string;
  readonly env: Record<string, string>;

  static async create(options: Options = {}): Promise<Sandbox> {
    return new Sandbox(await Model.start(), options);
  }

  private constructor(
    model: Model,
    { pi = PI, provider, settings, env, warmStart = Boolean(process.env.RIG_WARM_START) }: Options,
  ) {
    this.model = model;
    this.pi = pi;
    const [HOME, TMPDIR] = [join(this.root, "home"), join(this.root, "tmp")];
    const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
    this.env = { PATH, HOME, TMPDIR, PI_CODING_AGENT_DIR: this.agentDir, PI_OFFLINE: "1", ...env };
    if (process.env.PI_SUBAGENT_DEBUG_BUILD) this.env.PI_SUBAGENT_DEBUG_BUILD = "1";
    if (!warmStart) this.env.PI_SUBAGENT_WARM_START = "0";
    for (const dir of [HOME, TMPDIR, this.cwd]) mkdirSync(dir);
    // Shared between sandboxes, as they are between one user's launches.
    for (const cache of ["jiti", "node-compile-cache"]) {
      const shared = join(REPOSITORY, "target/rig", cache);
      mkdirSync(shared, { recursive: true });
      symlinkSync(shared, join(TMPDIR, cache));
    }
    const scripted = { baseUrl: model.url, api: "openai-completions", apiKey: "none", models: MODELS };
    const chosen = provider && PROVIDERS[provider];
    const others = chosen && { [chosen.provider]: { baseUrl: model.url, ...chosen.entry } };
    this.write("agent/models.json", { providers: { scripted, ...others } });
    this.write("agent/settings.json", {
      defaultProvider: chosen?.provider ?? "scripted",
      defaultModel: chosen?.model ?? "plain",
      packages: [REPOSITORY],
      retry: { baseDelayMs: 20 },
      ...settings,
    });
  }

  /** `path` is relative to the root. Returns the absolute one. */
  write(path: string, content: string | Uint8Array | object): string {
    const file = join(this.root, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(
      file,
      typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
    );
    return file;
  }

  /** Runs a program to its end, with nothing on its stdin. */
  exec(program: string, args: string[], env: Record<string, string> = {}): Promise<Finished> {
    const options = { cwd: this.cwd, env: { ...this.env, ...env }, maxBuffer: 1 << 30 };
    return new Promise((done) => {
      const child = execFile(program, args, options, (_error, stdout, stderr) => {
        done({ code: child.exitCode ?? -1, stdout, stderr });
      });
      child.stdin?.end();
    });
  }

  inspect(...args: string[]): Promise<Finished> {
    return this.exec(INSPECT, args);
  }

  /** Runs `pi-sub`, with this sandbox's Pi as its host. */
  shell(...args: string[]): Promise<Finished> {
    return this.exec(SHELL, args, { PI_SUB_PI: this.pi });
  }

  /** The journals' directories. */
  journals(): string[] {
    return this.#entries("subagents/journals");
  }

  locks(): string[] {
    return this.#entries("subagents/sessions").filter((file) => file.endsWith(".subagent-lock"));
  }

  processes(): Process[] {
    return processesUnder(this.root);
  }

  daemons(): Process[] {
    return this.processes().filter(({ args }) => args[1] === "serve");
  }

  supervisors(): Process[] {
    return this.processes().filter(({ args }) => args[1] === "supervise");
  }

  /** Set KEEP=1 to keep the files. */
  async close(): Promise<void> {
    this.model.close();
    await until("the sandbox's processes to end", () => {
      const left = this.processes();
      for (const { pid } of left) kill(pid);
      return left.length === 0;
    });
    if (process.env.KEEP) console.error(`kept ${this.root}`);
    else rmSync(this.root, { recursive: true, force: true });
  }

  #entries(path: string): string[] {
    const dir = join(this.agentDir, path);
    return existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : [];
  }
}
