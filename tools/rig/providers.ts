// Providers that a sandbox can use in place of `scripted`. All of them lead to the scripted model.

export interface Provider {
  provider: string;
  model: string;
  /** Its entry in `models.json`, apart from the address. */
  entry: object;
}

const CLAIMS = { "https://api.openai.com/auth": { chatgpt_account_id: "account" } };
/** Pi reads an account's id out of a Codex key, so the key has to look like a token. */
const CODEX_KEY = ["e30", Buffer.from(JSON.stringify(CLAIMS)).toString("base64"), "unsigned"].join(".");

/** One of Pi's own, with its real entry in the catalogue. */
function builtIn(provider: string, model: string, apiKey = "none"): Provider {
  return { provider, model, entry: { apiKey } };
}

/** One that the user has described in `models.json`, of which Pi knows only the wire format. */
function gateway(api: string): Provider {
  const entry = { api, apiKey: "none", models: [{ id: "thinker", reasoning: true }] };
  return { provider: "gateway", model: "thinker", entry };
}

export const PROVIDERS = {
  anthropic: builtIn("anthropic", "claude-opus-5-6"),
  responses: builtIn("openai", "gpt-6.2-sol"),
  codex: builtIn("openai-codex", "gpt-6.2-sol", CODEX_KEY),
  gemini: builtIn("google", "gemini-3.8-flash"),
  anthropicGateway: gateway("anthropic-messages"),
  responsesGateway: gateway("openai-responses"),
  chatGateway: gateway("openai-completions"),
};

export type ProviderName = keyof typeof PROVIDERS;
