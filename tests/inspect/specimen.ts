// A small real journal, and copies of it to harm.

import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TestClient } from "../../tools/rig/client.ts";
import { isAlive } from "../../tools/rig/processes.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { Bench } from "../support/bench.ts";
import { type Entry, log } from "./scenes.ts";

const MAGIC = Buffer.from("f550534a", "hex");

export class Specimen {
  readonly dir: string;
  readonly entries: Entry[];

  /** sled fails in other ways once a store has been reopened, since it then has a snapshot of these records. */
  static async record(box: Sandbox, { reopened = false } = {}): Promise<Specimen> {
    const [bench, journal] = [new Bench(box), join(box.root, `specimen-${reopened}`)];
    bench.client = await bench.connect({ journal });
    for (const name of ["one", "two", "three"]) await bench.run([{ say: `report ${name}` }]);
    await leave(bench.client);
    if (reopened) await leave(await TestClient.connect(box, { journal }));
    return new Specimen(journal, await log(box, journal));
  }

  private constructor(dir: string, entries: Entry[]) {
    this.dir = dir;
    this.entries = entries;
  }

  copyTo(dir: string): string {
    cpSync(this.dir, dir, { recursive: true });
    return dir;
  }

  /** A record's stored bytes, found without the product's help. */
  frame({ hash }: Entry): Buffer {
    const store = readFileSync(join(this.dir, "db/db"));
    for (let at = store.indexOf(MAGIC); at >= 0; at = store.indexOf(MAGIC, at + 1)) {
      const frame = store.subarray(at, at + store.readUInt16BE(at + 5));
      if (frame.subarray(-32).toString("hex") === hash) return frame;
    }
    assert.fail(`no frame has the hash ${hash}`);
  }
}

/** Disconnects, and waits for the daemon to close the journal. */
export async function leave(client: TestClient): Promise<void> {
  await client.close();
  await until("the daemon to exit", () => !isAlive(client.daemonPid));
}

export function edit(file: string, change: (bytes: Buffer) => unknown): void {
  const bytes = readFileSync(file);
  change(bytes);
  writeFileSync(file, bytes);
}

export function flip(bytes: Buffer, at: number, mask = 1): void {
  bytes.writeUInt8(bytes.readUInt8(at) ^ mask, at);
}
