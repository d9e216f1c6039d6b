// Gets a call past Pi's validation as the model wrote it. The daemon decides what it means.

import { FIELDS } from "./fields.ts";
import { type Fields, fromBare } from "./toolsets/bare.ts";

interface Shape {
  type?: string;
  description?: string;
  items?: Shape;
  properties?: Shapes;
}

export type Shapes = Record<string, Shape>;

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** For `prepareArguments` of the `subagent` tool. */
export function prepareCall(given: unknown, waitsByDefault: boolean): Fields {
  const { Command, command: written = Command, ...rest }: Fields = isObject(given) ? given : {};
  const command = typeof written === "string" ? written.trim().toLowerCase() : written;
  return setAside(command ? { ...rest, command } : fromBare(withoutBlanks(rest), waitsByDefault), FIELDS);
}

/**
 * Pi would refuse or coerce a value that does not have its declared type, such as a list sent as text. Such values
 * travel under `asWritten`. All others stay in place, where other extensions' hooks expect them.
 */
export function setAside(args: Fields, shapes: Shapes): Fields {
  const misfits = Object.entries(args).filter(([name, value]) => !fits(value, shapes[name]));
  const rest = Object.entries(args).filter(([name, value]) => name !== "asWritten" && fits(value, shapes[name]));
  return { ...Object.fromEntries(rest), ...(misfits.length > 0 && { asWritten: Object.fromEntries(misfits) }) };
}

/** Undoes `setAside`. */
export function restore({ asWritten, ...args }: Fields): Fields {
  return { ...(isObject(asWritten) && asWritten), ...args };
}

function fits(value: unknown, shape: Shape | undefined): boolean {
  switch (shape?.type) {
    case undefined:
      return true;
    case "integer":
      return Number.isInteger(value);
    case "array":
      return Array.isArray(value) && value.every((item) => fits(item, shape?.items));
    case "object":
      return isObject(value) && Object.entries(value).every(([name, it]) => fits(it, shape?.properties?.[name]));
    default:
      return typeof value === shape?.type;
  }
}

/**
 * For the other toolsets, whose arguments are rearranged before the daemon sees them. `""` and `null` are absent. So are
 * `0` and `[]` when the model has been made to fill in every one of the declared `shapes`.
 */
export function withoutBlanks(args: unknown, shapes: Shapes = {}): Fields {
  const given = isObject(args) ? args : {};
  const names = Object.keys(shapes);
  const isFilled = names.length > 0 && names.every((name) => (given[name] ?? null) !== null);
  const tidied = Object.entries(given).map(([name, value]) => [name, tidy(value, shapes[name], name, isFilled)]);
  return Object.fromEntries(tidied.filter(([, value]) => value !== "" && value !== null));
}

function tidy(value: unknown, shape: Shape | undefined, name: string, isFilled: boolean): unknown {
  // It is declared as text, since strict providers reject an object with free keys.
  if (name === "resultSchema" && isObject(value)) return Object.keys(value).length > 0 ? JSON.stringify(value) : null;
  if (isObject(value)) return withoutBlanks(value, shape?.properties);
  if (!Array.isArray(value)) return isFilled && value === 0 ? null : value;
  const items = value.map((item) => (isObject(item) ? withoutBlanks(item) : item));
  const isEmpty = items.every((item) => item === "" || (isObject(item) && Object.keys(item).length === 0));
  return isFilled && isEmpty ? null : items;
}
