// The results as a Markdown table.

import type { Name } from "./contenders.ts";
import { type Result, type Run, scoreText, verdict, whole } from "./figures.ts";

function cell({ row, figures }: Result, name: Name): string {
  const figure = figures[name];
  if (!figure) return "n/a";
  const [median, least, most] = [figure.median, figure.least, figure.most].map(whole);
  const measured = `${median} ${row.unit}${least === most ? "" : ` (${least}–${most})`}`;
  return name === "bare" ? measured : `**${scoreText(row, figure.score)}** ${measured}`;
}

export function table({ contenders, results }: Run): string {
  const head = ["Measure", ...contenders.map(({ label }) => label), "Must reach", "Aim", "Verdict"];
  const body = results.map((result) => {
    const { row } = result;
    const cells = contenders.map(({ name }) => cell(result, name));
    return [row.title, ...cells, scoreText(row, row.must), scoreText(row, row.aim), verdict(result)];
  });
  return [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
