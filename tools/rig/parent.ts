// A real Pi whose model is the script. Between steps it sits in an open model request, so it is busy until `finish`.

import type { ChildReport, Details } from "../../extension/wire.ts";
import { type Model, type ModelRequest, PARENT, type ToolCall } from "./model.ts";
import { Pi } from "./pi.ts";
import type { Sandbox } from "./sandbox.ts";

export interface Result {
  text: string;
  isError: boolean;
  details: Details;
  /** The first of `details.results`. Throws if there is none. */
  readonly child: ChildReport;
}

interface ToolMessage {
  role: string;
  content: { text?: string }[];
  details: Details;
  isError: boolean;
}

export class Parent extends Pi {
  sessionFile = "";
  readonly #model: Model;
  readonly #tag: string;
  #held: ModelRequest | undefined;

  /** `tag` names its conversation, which matters only beside another parent. */
  static async start(sandbox: Sandbox, args: string[] = [], tag = PARENT): Promise<Parent> {
    const parent = new Parent(sandbox, args, tag);
    parent.sessionFile = (await parent.send<{ sessionFile: string }>("get_state")).sessionFile;
    return parent;
  }

  private constructor(sandbox: Sandbox, args: string[], tag: string) {
    super(sandbox, args);
    this.#model = sandbox.model;
    this.#tag = tag;
  }

  /** The open model request. Prompts an idle parent first. */
  async turn(): Promise<ModelRequest> {
    if (this.#held?.isOpen) return this.#held;
    if (!this.isBusy) await this.send("prompt", { message: `[[${this.#tag}]] Go on.`, streamingBehavior: "followUp" });
    return this.nextRequest();
  }

  /** The next model request, without prompting. */
  async nextRequest(): Promise<ModelRequest> {
    this.#held = await this.until("the parent's next request", () => this.#model.take(this.#tag));
    return this.#held;
  }

  /** Makes the calls in one turn. Returns their results once the parent has asked its model again, or gone idle. */
  async callAll(calls: ToolCall[]): Promise<Result[]> {
    const request = await this.turn();
    const from = this.records.length;
    request.callAll(calls);
    const ended = await this.record("the turn's end", ({ type }) => type === "turn_end", from);
    await this.#nextRequestOrIdle();
    return (ended.toolResults as ToolMessage[]).map(toResult);
  }

  async call(name: string, args: object): Promise<Result> {
    const [result] = await this.callAll([[name, args]]);
    if (!result) throw new Error(`${name} gave no result`);
    return result;
  }

  subagent(args: object): Promise<Result> {
    return this.call("subagent", args);
  }

  /** Answers until the run has settled. Returns the further requests that this took. */
  async finish(): Promise<ModelRequest[]> {
    const further: ModelRequest[] = [];
    for (;;) {
      if (this.#held?.isOpen) this.#held.say("Done.");
      const request = await this.#nextRequestOrIdle();
      if (!request) return further;
      further.push(request);
    }
  }

  /** The input tokens in Pi's own totals. */
  async chargedTokens(): Promise<number> {
    return (await this.send<{ tokens: { input: number } }>("get_session_stats")).tokens.input;
  }

  async #nextRequestOrIdle(): Promise<ModelRequest | undefined> {
    const next = await this.until("the parent to go on", () => this.#model.take(this.#tag) ?? (!this.isBusy && "idle"));
    this.#held = next === "idle" ? undefined : next;
    return this.#held;
  }
}

function toResult({ content, details, isError }: ToolMessage): Result {
  const text = content.map((part) => part.text ?? "").join("\n");
  return {
    text,
    isError,
    details,
    get child() {
      const [child] = details?.results ?? [];
      if (!child) throw new Error(`the result holds no child: ${text}`);
      return child;
    },
  };
}
