// Finds the wording of every hint in the source.

import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";

export interface Hint {
  file: string;
  /** With `{}` for each value. */
  wording: string;
}

const RUST_TOKEN = /\/\/.*|r#"[\s\S]*?"#|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.|[^'\\])'|\w+|\S/g;
/** What follows a quotation mark, up to the next. */
const SCRIPT_TEXT = /(?<=["`])(?:\\.|\$\{[^}`]*\}|[^"`\\\n])+/g;
/** The names of the variables and functions whose text is a hint. */
const HINT_NAME = /^(hint|remedy|advice)(_|$)/;
/** Advice outside a refusal shows by the command that it names. */
const NAMES_COMMAND = /\/subagents |`pi[ -]|\{REPAIR\}/;
/** A function or closure with a parameter called `hint`. */
const TAKES_HINT = /(?:let|fn) (\w+)\s*=?\s*[|(][^|()]*\bhint: /g;
/** The methods of `toolcall::Fields` that other files give a hint, with its position among their arguments. */
const FIELD_READERS = new Map(Object.entries({ list: 1, number: 1, cannot_be: 2 }));

export function hintsInSource(): Hint[] {
  const read = (file: string) => ({ file, text: readFileSync(join(REPOSITORY, file), "utf8") });
  const isProduct = (file: string) => !/\/(tests?|fuzz|examples|simulation|cli)\b|wire/.test(file);
  const files = (pattern: string) => globSync(pattern, { cwd: REPOSITORY }).filter(isProduct).sort().map(read);
  const found = [
    ...files("src/**/*.rs").map(({ file, text }) => ({ file, literals: inRust(text) })),
    ...files("{extension,src}/**/*.{ts,js}").map(({ file, text }) => ({ file, literals: inScript(text) })),
  ];
  const hints = found.flatMap(({ file, literals }) => literals.map((it) => ({ file, wording: wordingOf(it) })));
  return hints.filter(({ wording }) => /[a-z]{2}.* | .*[a-z]{2}/.test(wording));
}

function inScript(text: string): string[] {
  const code = text.replace(/^\s*(\/\/|\/?\*).*/gm, "");
  const isHint = (literal: string) => /hint: (?!string)|^(?!Usage).* \/subagents \w/.test(literal);
  return code.match(SCRIPT_TEXT)?.filter(isHint) ?? [];
}

function inRust(text: string): string[] {
  const [product = ""] = text.split(/#\[cfg\(test\)\]\nmod \w+ \{/);
  const tokens = (product.match(RUST_TOKEN) ?? []).filter((token) => !token.startsWith("//"));
  const own = [...product.matchAll(TAKES_HINT)].map(([, name]) => name);
  const hintAt = (at: number): string[] => {
    const [token = "", next] = tokens.slice(at, at + 2);
    const isConstructor = tokens.slice(at - 3, at).join("") === "Refusal::";
    if (next === "(" && (isConstructor || own.includes(token))) return split(tokens, at + 2).at(-1) ?? [];
    if (next === "(" && tokens[at - 1] === "." && FIELD_READERS.has(token)) {
      return split(tokens, at + 2)[FIELD_READERS.get(token) ?? 0] ?? [];
    }
    if (token.includes("hint: ") || NAMES_COMMAND.test(token)) return [token];
    if (!HINT_NAME.test(token)) return [];
    if (isDefinition(tokens, at)) return definition(tokens, at);
    if (next === ":" && tokens[at + 2] === "format") return split(tokens, at + 2)[0] ?? [];
    // In `let (fact, hint) = match …`, each arm is a pair that ends with a hint.
    const arms = next === ")" && tokens[at + 2] === "=" ? definition(tokens, at + 2) : [];
    return arms.flatMap(
      (it, index) => (it === "(" && /[>{;]/.test(arms[index - 1] ?? "") && split(arms, index + 1)[1]) || [],
    );
  };
  const resolved = (expression: string[]) => {
    const [name, ...rest] = expression.filter((token) => token !== "&");
    const at = rest.length === 0 ? tokens.findIndex((token, at) => token === name && isDefinition(tokens, at)) : -1;
    return at < 0 ? expression : definition(tokens, at);
  };
  return tokens.flatMap((_, at) => resolved(hintAt(at))).filter((token) => token.startsWith('"'));
}

function isDefinition(tokens: string[], at: number): boolean {
  return ["let", "const", "fn"].includes(tokens[at - 1] ?? "");
}

/** The arguments of a call, whose first token is at `from`. */
function split(tokens: string[], from: number): string[][] {
  const parts: string[][] = [[]];
  for (let at = from, depth = 0; at < tokens.length; at++) {
    const token = tokens[at] ?? "";
    depth += nesting(token);
    if (depth < 0) break;
    if (depth === 0 && token === ",") parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts.filter((part) => part.length > 0);
}

/** The rest of the statement or function that `from` is in. */
function definition(tokens: string[], from: number): string[] {
  const last = tokens[from - 1] === "fn" ? "}" : ";";
  let depth = 0;
  const rest = tokens.slice(from);
  return rest.slice(
    0,
    rest.findIndex((token) => {
      depth += nesting(token);
      return depth === 0 && token === last;
    }),
  );
}

function nesting(token: string): number {
  return Number(["(", "[", "{"].includes(token)) - Number([")", "]", "}"].includes(token));
}

function wordingOf(literal: string): string {
  const text = literal
    .replace(/^"|"$/g, "")
    .replace(/\\\n\s*/g, "")
    .replace(/^.*hint: /s, "");
  return text
    .replace(/\$?\{[^{}]*\}/g, "{}")
    .replace(/\\(["`])/g, "$1")
    .replace(/\\n.*/, "");
}

/** Whether `line` has all of the hint's fixed words, in their order. */
export function quotes(line: string, { wording }: Hint): boolean {
  const text = line.replaceAll("{}", "");
  let from = 0;
  return wording.split(/\{\}|["`]/).every((run) => {
    const at = text.indexOf(run.trim(), from);
    from = at + run.trim().length;
    return at >= 0;
  });
}
