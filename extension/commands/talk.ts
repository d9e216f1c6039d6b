// The `/subagents` subcommands with which the user speaks while children work.

import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ParentSession } from "../session/session.ts";
import { plain } from "../ui/text.ts";

const MAX_HANDOFF_CHARS = 20_000;

type Model = NonNullable<ExtensionContext["model"]>;

/** The first word, and the rest as it was typed. */
export function firstWord(text: string): [string, string] {
  const [, word = "", rest = ""] = /^\s*(\S*)\s*(.*)$/s.exec(text) ?? [];
  return [word, rest.trimEnd()];
}

/** A subagent that has finished is continued with the message. */
export async function tell(
  pi: ExtensionAPI,
  session: ParentSession,
  ctx: ExtensionContext,
  args: string,
): Promise<string> {
  const [name, message] = firstWord(args);
  if (!message) throw new Error("Usage: /subagents tell HANDLE MESSAGE");
  if (!session.hasJournal) throw new Error("This session has started no subagent yet.");
  const reply = await session.request({ type: "tell", name, message });
  if (reply.type === "refused") {
    const { resume, status } = await import("../ui/hub/actions.ts");
    const { handle, state } = (await status(session, name)).child;
    if (state.status !== "terminal") throw new Error(reply.message);
    return (await resume(pi, session, ctx, handle, message)).remark;
  }
  const [receipt = ""] = reply.type === "result" ? reply.text.split("\n") : [];
  if (reply.type !== "result" || reply.isError) throw new Error(receipt);
  return `${reply.details.results[0]?.handle}: ${receipt}`;
}

/** To the session's own model, past any mailbox. */
export async function steer(pi: ExtensionAPI, text: string): Promise<string> {
  if (!text) throw new Error("Usage: /subagents steer TEXT");
  pi.sendUserMessage(text, { deliverAs: "steer" });
  return "Sent to the model. The subagents keep running.";
}

/** Switches the session to another model when the next child completes. */
export class Handoff {
  #armed: { model: Model; task: string; earlier: Set<string> } | undefined;
  readonly #session: ParentSession;

  constructor(pi: ExtensionAPI, session: ParentSession) {
    this.#session = session;
    session.onInbox((ctx) => this.#fire(pi, ctx));
  }

  async arm(ctx: ExtensionCommandContext, args: string): Promise<string> {
    const [name, task] = firstWord(args);
    if (!name.includes("/")) throw new Error("Usage: /subagents handoff PROVIDER/MODEL [TASK]");
    if (task.length > MAX_HANDOFF_CHARS) throw new Error(`The task may have at most ${MAX_HANDOFF_CHARS} characters.`);
    const model = ctx.modelRegistry.getAvailable().find(({ provider, id }) => `${provider}/${id}` === name);
    if (!model) throw new Error(`${name} is not available. /model lists those that are.`);
    this.#armed = { model, task, earlier: new Set(this.#session.unread.map(({ id }) => id)) };
    return `When the next subagent completes, this session goes on with ${name}.`;
  }

  #fire(pi: ExtensionAPI, ctx: ExtensionContext): void {
    const armed = this.#armed;
    const child = this.#session.unread.find(({ id, outcome }) => outcome === "completed" && !armed?.earlier.has(id));
    if (!armed || !child) return;
    this.#armed = undefined;
    const { model, task } = armed;
    const content = `${child.handle} has completed, and you now take over this session. Read its report if it is unread, then go on with ${task ? `this task:\n${task}` : "the work in hand."}`;
    void pi
      .setModel(model)
      .catch(() => false)
      .then((hasSwitched) => {
        if (!hasSwitched)
          return ctx.ui.notify(
            plain(`Handoff failed: cannot use ${model.provider}/${model.id}. Check its credentials.`),
            "error",
          );
        pi.sendMessage(
          { customType: "subagent-handoff", content, display: false },
          { triggerTurn: true, deliverAs: "steer" },
        );
      })
      // The session has closed meanwhile.
      .catch(() => {});
  }
}
