// One real interactive Pi, in a tmux server of its own.

import { execFile, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";
import { type ModelRequest, PARENT } from "./model.ts";
import type { Sandbox } from "./sandbox.ts";
import { until } from "./wait.ts";

const CONFIG = `
set -g status off
set -g remain-on-exit on
set -g escape-time 0
set -g extended-keys on
set -g default-terminal tmux-256color
set -g default-shell /bin/sh
`;

export interface Size {
  columns: number;
  rows: number;
}

/** A test that meets this is skipped. */
export class NoTmux extends Error {}

export class Terminal {
  readonly #box: Sandbox;
  readonly #socket: string;

  /** Resolves once Pi takes input. */
  static async start(box: Sandbox, args: string[] = [], size: Size = { columns: 120, rows: 36 }): Promise<Terminal> {
    if (spawnSync("tmux", ["-V"], { env: box.env }).error) throw new NoTmux("tmux is not installed");
    const terminal = new Terminal(box);
    const session = ["new-session", "-d", "-x", `${size.columns}`, "-y", `${size.rows}`, "-c", box.cwd];
    await terminal.#tmux("-f", box.write("tmux.conf", CONFIG), ...session, "env", "-u", "TMUX", box.pi, ...args);
    await terminal.sees(/%\/\d/);
    // The footer is drawn before commands are taken.
    await terminal.type("/agent");
    await until("Pi to know its extensions' commands", async () => {
      await terminal.press("BSpace", "t");
      return /→ \S*agent/.test(await terminal.screen());
    });
    await terminal.press("C-u");
    return terminal;
  }

  private constructor(box: Sandbox) {
    this.#box = box;
    this.#socket = join(box.root, `tmux-${randomUUID().slice(0, 8)}`);
  }

  /** Keys by their tmux names, such as `Down` or `C-o`. */
  async press(...keys: string[]): Promise<void> {
    await this.#tmux("send-keys", ...keys);
  }

  async type(text: string): Promise<void> {
    await this.#tmux("send-keys", "-l", "--", text);
  }

  async paste(text: string): Promise<void> {
    await this.#tmux("set-buffer", "--", text, ";", "paste-buffer", "-p");
  }

  /** Pasted, so that no completion opens and takes the Enter. */
  async submit(text: string): Promise<void> {
    await this.paste(text);
    await this.press("Enter");
  }

  /** Prompts the parent, and returns its model request. */
  async prompt(text = "Go on."): Promise<ModelRequest> {
    await this.submit(`[[${PARENT}]] ${text}`);
    return this.#box.model.next(PARENT);
  }

  /** Presses Escape, and waits until `what` has gone: a key that came sooner would be read as Alt and that key. */
  async escape(what: RegExp): Promise<void> {
    await this.press("Escape");
    await this.loses(what);
  }

  /** On the first place that shows `text`, which no wide character may precede. */
  async click(text: string): Promise<void> {
    const lines = (await this.#screenWhere(`to show ${text}`, (screen) => screen.includes(text))).split("\n");
    const row = lines.findIndex((line) => line.includes(text));
    const event = `\x1b[<0;${(lines[row]?.indexOf(text) ?? 0) + 1};${row + 1}`;
    await this.type(`${event}M${event}m`);
  }

  async resize({ columns, rows }: Size): Promise<void> {
    await this.#tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  screen(): Promise<string> {
    return this.#tmux("capture-pane", "-p");
  }

  /** With the escape sequences that colour it. */
  colouredScreen(): Promise<string> {
    return this.#tmux("capture-pane", "-p", "-e", "-N");
  }

  /** A tmux format, such as `#{pane_pid}`. */
  async describe(format: string): Promise<string> {
    return (await this.#tmux("display-message", "-p", format)).trim();
  }

  /** The first screen that matches all of `patterns`. */
  sees(...patterns: RegExp[]): Promise<string> {
    return this.#screenWhere(`to show ${patterns.join(" and ")}`, (screen) => patterns.every((it) => it.test(screen)));
  }

  loses(pattern: RegExp): Promise<string> {
    return this.#screenWhere(`to lose ${pattern}`, (screen) => !pattern.test(screen));
  }

  async #screenWhere(what: string, matches: (screen: string) => boolean): Promise<string> {
    let screen = "";
    const look = async () => {
      screen = await this.screen();
      if (screen.includes("Pane is dead")) throw new Error(`Pi exited while we waited for the screen ${what}`);
      return matches(screen) && screen;
    };
    return until(`the screen ${what}`, look).catch((error: Error) => {
      throw new Error(`${error.message}\n${screen}`);
    });
  }

  async #tmux(...args: string[]): Promise<string> {
    const { env } = this.#box;
    // Homebrew's tmux, for one, is not on the sandbox's own PATH.
    const PATH = `${env.PATH}:${process.env.PATH}`;
    const options = { env: { ...env, PATH, LANG: "C.UTF-8", COLORTERM: "truecolor" } };
    return (await promisify(execFile)("tmux", ["-u", "-S", this.#socket, ...args], options)).stdout;
  }
}
