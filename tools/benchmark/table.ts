// The results as Markdown tables.

import type { Name } from "./contenders.ts";
import { type Result, type Run, scoreText, verdict, whole } from "./figures.ts";

function cell({ row, figures }: Result, name: Name): string {
  const figure = figures[name];
  if (!figure) return "n/a";
  const [median, least, most] = [figure.median, figure.least, figure.most].map(whole);
  const measured = `${median} ${row.unit}${least === most ? "" : ` (${least}–${most})`}`;
  return name === "bare" ? measured : `**${scoreText(row, figure.score)}** ${measured}`;
}

function markdown(head: string[], body: string[][]): string {
  return [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function table({ contenders, results }: Run): string {
  const body = results.map((result) => [result.row.title, ...contenders.map(({ name }) => cell(result, name))]);
  return markdown(["Measure", ...contenders.map(({ label }) => label)], body);
}

export function goals({ results }: Run): string {
  const body = results.map((result) => {
    const { row } = result;
    return [row.title, scoreText(row, row.must), scoreText(row, row.aim), verdict(result)];
  });
  return markdown(["Measure", "Must reach", "Aim", "Verdict"], body);
}
