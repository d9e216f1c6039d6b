// A captured screen as a picture. Every word is pinned to its cells, so the viewer's font cannot shift the layout.

import { visibleWidth } from "@earendil-works/pi-tui";

const CELL = { width: 8.4, height: 18 };
const MARGIN = 14;
const FONTS = "'JetBrains Mono',ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace";
const PALETTES = { dark: { fg: "#dfe1e3", bg: "#16181d" }, light: { fg: "#24292f", bg: "#ffffff" } };
const BASIC = ["#000000", "#cd3131", "#0dbc79", "#b5a510", "#2472c8", "#bc3fbc", "#11a8cd", "#c0c0c0"];
/** Fonts leave gaps between these, so they are drawn, through points given as quarters of a cell. */
const STROKES: Record<string, string> = {
  "─": "M02L42",
  "│": "M20L24",
  "├": "M20L24M22L42",
  "┤": "M20L24M02L22",
  "┬": "M02L42M22L24",
  "┴": "M02L42M20L22",
  "┼": "M02L42M20L24",
  "┌": "M24L22L42",
  "┐": "M02L22L24",
  "└": "M20L22L42",
  "┘": "M20L22L02",
  "╭": "M24L23Q22,42",
  "╮": "M02Q22,23L24",
  "╰": "M20L21Q22,42",
  "╯": "M20L21Q22,02",
};

export type Appearance = keyof typeof PALETTES;

interface Style {
  fg?: string;
  bg?: string;
  isBold?: boolean;
  isFaint?: boolean;
  isItalic?: boolean;
  isUnderlined?: boolean;
  isInverse?: boolean;
}

export function toSvg(screen: string, columns: number, appearance: Appearance): string {
  const palette = PALETTES[appearance];
  const lines = screen.replace(/\n$/, "").split("\n");
  const [fills, texts] = [[] as string[], [] as string[]];
  const strokes = new Map<string, string>();
  let style: Style = {};
  for (const [row, line] of lines.entries()) {
    let column = 0;
    // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it parses
    for (const [, codes, run = ""] of line.matchAll(/\x1b\[([\d;:]*)m|\x1b\].*?(?:\x07|\x1b\\)|([^\x1b]+)/g)) {
      if (codes !== undefined) style = restyled(style, codes.split(/[;:]/).map(Number));
      const [fg, bg] = style.isInverse
        ? [style.bg ?? palette.bg, style.fg ?? palette.fg]
        : [style.fg ?? palette.fg, style.bg];
      const size = `width="${round(visibleWidth(run) * CELL.width)}" height="${CELL.height}"`;
      if (bg && run) fills.push(`<rect x="${x(column)}" y="${y(row)}" ${size} fill="${bg}"/>`);
      for (const [piece] of run.matchAll(/ +|─+|[!-~]+(?: [!-~]+)*|\P{M}\p{M}*/gu)) {
        const cells = visibleWidth(piece);
        const stroke = STROKES[piece.charAt(0)]?.replace(/(\d)(\d)/g, (_, across, down) => {
          return `${x(column + (across / 4) * cells)} ${y(row + down / 4)}`;
        });
        if (stroke) strokes.set(fg, (strokes.get(fg) ?? "") + stroke);
        else if (piece.trim()) texts.push(text(piece, column, row, fg, style));
        column += cells;
      }
    }
  }
  const [width, height] = [round(x(columns) + MARGIN), y(lines.length) + MARGIN];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">`,
    `<rect width="100%" height="100%" rx="8" fill="${palette.bg}"/>`,
    `<g shape-rendering="crispEdges">${fills.join("")}</g>`,
    ...[...strokes].map(([color, path]) => `<path d="${path}" fill="none" stroke="${color}"/>`),
    `<g font-family="${FONTS}" font-size="14" style="font-variant-ligatures:none">`,
    ...texts,
    "</g></svg>\n",
  ].join("\n");
}

const round = (value: number) => Math.round(value * 10) / 10;
const x = (column: number) => round(MARGIN + column * CELL.width);
const y = (row: number) => round(MARGIN + row * CELL.height);

function text(piece: string, column: number, row: number, color: string, style: Style): string {
  const attributes = [
    `x="${x(column)}" y="${y(row + 0.75)}" fill="${color}"`,
    piece.length > 1 && `textLength="${round(visibleWidth(piece) * CELL.width)}"`,
    style.isBold && 'font-weight="bold"',
    style.isFaint && 'opacity=".6"',
    style.isItalic && 'font-style="italic"',
    style.isUnderlined && 'text-decoration="underline"',
  ];
  const escaped = piece.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return `<text ${attributes.filter(Boolean).join(" ")}>${escaped}</text>`;
}

const SWITCHES: Record<number, Style> = {
  1: { isBold: true },
  2: { isFaint: true },
  3: { isItalic: true },
  4: { isUnderlined: true },
  7: { isInverse: true },
  22: { isBold: false, isFaint: false },
  23: { isItalic: false },
  24: { isUnderlined: false },
  27: { isInverse: false },
  39: { fg: undefined },
  49: { bg: undefined },
};

function restyled(style: Style, [code, ...rest]: number[]): Style {
  if (code === undefined) return style;
  if (code === 0) return restyled({}, rest);
  if (code === 38 || code === 48) {
    const [mode, ...values] = rest.splice(0, rest[0] === 2 ? 4 : 2);
    const color = mode === 2 ? `rgb(${values.join()})` : BASIC[(values[0] ?? 0) % 8];
    return restyled({ ...style, [code === 38 ? "fg" : "bg"]: color }, rest);
  }
  const layer = { 3: "fg", 9: "fg", 4: "bg", 10: "bg" }[Math.floor(code / 10)];
  return restyled({ ...style, ...(SWITCHES[code] ?? (layer && { [layer]: BASIC[code % 10] })) }, rest);
}
