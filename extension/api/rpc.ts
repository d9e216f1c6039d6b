// The request channels of `@tintinweb/pi-subagents`, and our snapshot beside them.

import { messageOf } from "../ui/text.ts";
import { type Fields, isFields, type Service, textIn } from "./service.ts";
import type { RpcReply, SubagentRequests } from "./types.ts";

type Handlers = {
  [Channel in keyof SubagentRequests]: (
    service: Service,
    request: Fields,
  ) => Promise<SubagentRequests[Channel]["data"]>;
};

const HANDLERS: Handlers = {
  "subagents:rpc:ping": async () => ({ version: 2 }),
  "subagents:rpc:spawn": spawn,
  "subagents:rpc:stop": async (service, request) => void (await service.stop(textIn(request, "agentId"))),
  "subagents:rpc:consume": async (service, request) => void (await service.consume(textIn(request, "agentId"))),
  "subagents:rpc:snapshot": async (service) => ({ tasks: await service.tasks() }),
};

export async function answer(service: Service, channel: keyof SubagentRequests, payload: unknown): Promise<void> {
  const request = isFields(payload) ? payload : {};
  const requestId = ["string", "number"].includes(typeof request.requestId) ? request.requestId : undefined;
  let reply: RpcReply<unknown>;
  try {
    if (requestId === undefined) throw new Error("requestId must be a text");
    const data = await HANDLERS[channel](service, request);
    reply = data === undefined ? { success: true } : { success: true, data };
  } catch (error) {
    reply = { success: false, error: messageOf(error) };
  }
  service.pi.events.emit(`${channel}:reply:${requestId}`, reply);
}

async function spawn(service: Service, request: Fields) {
  const options = request.options ?? {};
  if (!isFields(options)) throw new Error("options must be an object");
  // An option that restricts the subagent is never dropped in silence.
  if (options.isolated) throw new Error("isolated is not supported: a subagent always loads the user's guards");
  const { model, signal, structuredOutput } = options;
  if (signal instanceof AbortSignal) signal.throwIfAborted();
  const { id, handle } = await service.launch({
    command: "spawn",
    prompt: textIn(request, "prompt"),
    agent: request.type,
    description: options.description,
    model: isFields(model) ? `${model.provider}/${model.id}` : model,
    thinking: options.thinkingLevel,
    maxTurns: options.maxTurns,
    tools: options.tools,
    context: options.inheritContext ? "fork" : undefined,
    isolation: options.isolation,
    cwd: options.cwd,
    resultSchema: isFields(structuredOutput) ? (structuredOutput.schema ?? structuredOutput) : structuredOutput,
    wake: options.wake,
  });
  // A subagent that has ended by then needs no stop.
  const stop = () => void service.stop(id).catch(() => {});
  if (signal instanceof AbortSignal && signal.aborted) stop();
  else if (signal instanceof AbortSignal) signal.addEventListener("abort", stop, { once: true });
  return { id, handle };
}
