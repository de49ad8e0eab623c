// What a chart over time is made of, how that is drawn, and which part is under the pointer.
import uPlot from "uplot";
import type { Range } from "../model";
import { alert } from "./colours";

/** A box in the chart's own units. One too small to see is drawn `minPixels` pixels wide and high. */
export interface Shape extends Range {
  low: number;
  high: number;
  /** Here and in a line, empty for that of the page's text. */
  colour: string;
  minPixels?: number;
  opacity?: number;
  hollow?: boolean;
  /** With a dark edge, which marks it by more than colour. */
  marked?: boolean;
  tip: () => string;
  href?: () => string;
}

export interface Line {
  colour: string;
  /** Times and heights. A gap is undefined. */
  points: ([number, number] | undefined)[];
}

export interface Picture {
  shapes: Shape[];
  lines?: Line[];
}

function boxOf(plot: uPlot, shape: Shape): [number, number, number, number] {
  const span = (from: number, to: number): [number, number] => {
    const length = Math.max(to - from, shape.minPixels ?? 1);
    return [(from + to - length) / 2, length];
  };
  const [x, width] = span(plot.valToPos(shape.from, "x"), plot.valToPos(shape.to, "x"));
  const [y, height] = span(plot.valToPos(shape.high, "y"), plot.valToPos(shape.low, "y"));
  return [x, y, width, height];
}

export function draw(plot: uPlot, { shapes, lines = [] }: Picture, bands: Range[], ink: string): void {
  const { ctx, bbox } = plot;
  const ratio = uPlot.pxRatio;
  const margin = 5 * ratio;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top - margin, bbox.width, bbox.height + 2 * margin);
  ctx.clip();
  ctx.fillStyle = `${alert}26`;
  for (const { from, to } of bands) {
    const left = plot.valToPos(from, "x", true);
    ctx.fillRect(left, bbox.top, plot.valToPos(to, "x", true) - left, bbox.height);
  }
  ctx.translate(bbox.left, bbox.top);
  ctx.scale(ratio, ratio);
  for (const shape of shapes) {
    const box = boxOf(plot, shape);
    ctx.globalAlpha = shape.opacity ?? 1;
    ctx.fillStyle = shape.colour || ink;
    if (!shape.hollow) ctx.fillRect(...box);
    if (!shape.hollow && !shape.marked) continue;
    ctx.strokeStyle = shape.marked ? ink : shape.colour;
    ctx.lineWidth = shape.marked ? 1 : 2;
    ctx.strokeRect(...box);
  }
  ctx.globalAlpha = 1;
  ctx.lineWidth = 1.5;
  for (const { colour, points } of lines) {
    ctx.strokeStyle = colour || ink;
    ctx.beginPath();
    for (const [index, point] of points.entries()) {
      if (point)
        ctx[points[index - 1] ? "lineTo" : "moveTo"](plot.valToPos(point[0], "x"), plot.valToPos(point[1], "y"));
    }
    ctx.stroke();
  }
  ctx.restore();
}

export function shapeAt(plot: uPlot, shapes: Shape[]): Shape | undefined {
  const { left = -1, top = -1 } = plot.cursor;
  let nearest: Shape | undefined;
  let reach = left < 0 ? -1 : 12; // pixels
  for (const shape of shapes) {
    const [x, y, width, height] = boxOf(plot, shape);
    const distance = Math.hypot(Math.max(x - left, left - x - width, 0), Math.max(y - top, top - y - height, 0));
    if (distance <= reach) [nearest, reach] = [shape, distance];
  }
  return nearest;
}
