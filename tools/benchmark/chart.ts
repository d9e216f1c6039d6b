// The results as an SVG: a panel of bars for each measure, each on its own scale from zero.

import type { Contender, Name } from "./contenders.ts";
import { type Result, type Run, scoreText, whole } from "./figures.ts";

const COLOURS: Record<Name, string> = { bare: "#8c959f", ours: "#0072b2", nicobailon: "#e69f00", tintinweb: "#cc79a7" };
const [MARGIN, HEADER, COLUMNS] = [20, 76, 3];
const PANEL = { width: 330, title: 12, bar: 18, longest: 190 };

function text(x: number, y: number, content: string, attributes = ""): string {
  const escaped = content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="${x}" y="${y}"${attributes && ` ${attributes}`}>${escaped}</text>`;
}

function box(x: number, y: number, width: number, name: Name): string {
  return `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="13" rx="2" fill="${COLOURS[name]}"/>`;
}

function panel({ row, figures }: Result, contenders: Contender[]): string[] {
  const most = Math.max(...Object.values(figures).map(({ median }) => median));
  const bars = contenders.flatMap(({ name }, index) => {
    const [figure, y] = [figures[name], PANEL.title + index * PANEL.bar];
    if (!figure) return [box(0, y, 2, name), text(8, y + 11, "not measured", 'fill="#59636e"')];
    const width = Math.max(2, (figure.median / most) * PANEL.longest);
    const label = `${whole(figure.median)} ${row.unit}${name === "bare" ? "" : `, ${scoreText(row, figure.score)}`}`;
    return [
      box(0, y, width, name),
      text(Math.round(width) + 6, y + 11, label, name === "ours" ? 'font-weight="600"' : ""),
    ];
  });
  return [text(0, 4, row.title, 'font-weight="600"'), ...bars];
}

export function chart({ contenders, results }: Run): string {
  const panelHeight = PANEL.title + contenders.length * PANEL.bar + 30;
  const width = 2 * MARGIN + COLUMNS * PANEL.width;
  const height = HEADER + Math.ceil(results.length / COLUMNS) * panelHeight;
  let legendX = MARGIN;
  const legend = contenders.flatMap(({ name, label }) => {
    const x = legendX;
    legendX += 44 + 7 * label.length;
    return [box(x, 38, 13, name), text(x + 19, 49, label)];
  });
  const panels = results.flatMap((result, index) => {
    const [x, y] = [MARGIN + (index % COLUMNS) * PANEL.width, HEADER + Math.floor(index / COLUMNS) * panelHeight];
    return [`<g transform="translate(${x} ${y + 4})">`, ...panel(result, contenders), "</g>"];
  });
  const title = "Medians of one interleaved run, set against bare Pi. Shorter is better.";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">`,
    `<title>${title}</title>`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(MARGIN, 26, title, 'font-size="15" font-weight="600"'),
    ...legend,
    ...panels,
    "</svg>\n",
  ].join("\n");
}
