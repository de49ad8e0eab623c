// The frame of every chart over time: axes, a tip under the pointer, a click on a shape, and a drag that zooms.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { go, type Address } from "../address";
import { moment, px } from "../format";
import type { Range } from "../model";
import { useView } from "../view";
import type { Axis } from "./axes";
import { holdUnderPointer } from "./hold";
import { draw, shapeAt, type Picture, type Shape } from "./shapes";

export interface PlotProps extends Picture {
  /** What the picture shows, for those who cannot see it. */
  label: string;
  range: Range;
  axis: Axis;
  height?: number;
}

type Contents = PlotProps & { address: Address; height: number };

interface Tip {
  text: string;
  x: number;
  y: number;
}

// uPlot's own steps include 2.5, which needs a decimal more than its size suggests.
const timeSteps = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((factor) => factor * 10 ** power)).flat();

function axesOf(axis: () => Axis, style: CSSStyleDeclaration, narrow: boolean): uPlot.Axis[] {
  const grid = { stroke: style.getPropertyValue("--line"), width: 1 };
  const font = `12px ${style.fontFamily}`;
  const common = {
    stroke: style.getPropertyValue("--faint"),
    grid,
    ticks: { ...grid, size: 4 },
    font,
    labelFont: font,
    labelSize: 18,
    lineGap: 1.05,
  };
  const values = (_: uPlot, ticks: number[], _axis: number, _space: number, step: number): string[] =>
    ticks.map((tick) => moment(tick, step));
  return [
    { ...common, label: "time since the trace began", size: 26, space: narrow ? 70 : 90, incrs: timeSteps, values },
    {
      ...common,
      label: narrow ? undefined : axis().title,
      size: narrow ? 84 : 96,
      splits: () => axis().ticks,
      values: () => axis().ticks.map(axis().label),
    },
  ];
}

/** It outlives its contents, so that new ones end neither a drag nor a tip. They wait while the button is down. */
function mount(
  element: HTMLElement,
  first: Contents,
  live: boolean,
  setTip: (tip?: Tip) => void,
): { update: (contents: Contents) => void; destroy: () => void } {
  let [shown, latest, pressed, dragged] = [first, first, false, false];
  let hovered: Shape | undefined;
  let hit = { x: 0, y: 0, hash: "" };
  const style = getComputedStyle(element);
  const hover = (plot: uPlot): void => {
    const here = { x: plot.cursor.left ?? 0, y: plot.cursor.top ?? 0, hash: location.hash };
    const found = shapeAt(plot, shown.shapes);
    if (found) hit = here;
    // A refresh may move a mark from under a pointer that rests, and the chart by part of a pixel.
    const rests = Math.hypot(here.x - hit.x, here.y - hit.y) < 2 && here.hash === hit.hash;
    hovered = found ?? (rests ? hovered : undefined);
    plot.over.style.cursor = live && hovered?.href ? "pointer" : "";
    const { left, top } = plot.over.getBoundingClientRect();
    setTip(hovered && { text: hovered.tip(), x: left + here.x, y: top + here.y });
  };
  const zoom = (plot: uPlot): void => {
    const { left, width } = plot.select;
    const [from, to] = [Math.floor(plot.posToVal(left, "x")), Math.ceil(plot.posToVal(left + width, "x"))];
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    dragged = width > 0;
    if (dragged) go(latest.address.with({ from, to: Math.max(to, from + 1000) }));
  };
  const data = (): uPlot.AlignedData => [
    [shown.range.from, shown.range.to],
    [null, null],
  ];
  const plot = new uPlot(
    {
      width: element.clientWidth,
      height: shown.height,
      padding: [10, 24, 0, 0],
      legend: { show: false },
      // uPlot would swallow a click during which the pointer moved by a pixel.
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: live, y: false, setScale: false, dist: 4, click: () => {} },
      },
      scales: {
        x: { time: false, range: () => [shown.range.from, shown.range.to] },
        y: { range: () => [shown.axis.min, shown.axis.max] },
      },
      axes: axesOf(() => shown.axis, style, element.clientWidth < 420),
      series: [{}, {}],
      hooks: {
        draw: [(self) => draw(self, shown, shown.address.ranges("band"), style.color), hover],
        setCursor: [hover],
        setSelect: [zoom],
      },
    },
    data(),
    element,
  );
  const fit = (): void => plot.setSize({ width: element.clientWidth, height: shown.height });
  const show = (): void => {
    if (pressed || shown === latest) return;
    shown = latest;
    plot.setData(data());
    fit();
  };
  const release = (): void => {
    pressed = false;
    show();
  };
  plot.over.addEventListener("mousedown", ({ button }) => ([pressed, dragged] = [button === 0, false]));
  addEventListener("mouseup", release);
  plot.over.addEventListener("click", () => {
    if (live && !dragged && hovered?.href) go(hovered.href());
  });
  const resize = new ResizeObserver(() => {
    if (element.clientWidth !== plot.width) requestAnimationFrame(fit);
  });
  resize.observe(element);
  const letGo = holdUnderPointer(plot.over);
  return {
    update: (contents) => {
      latest = contents;
      show();
    },
    destroy: () => {
      removeEventListener("mouseup", release);
      resize.disconnect();
      letGo();
      plot.destroy();
      setTip(undefined);
    },
  };
}

export function Plot(props: PlotProps): JSX.Element {
  const { address, dark, live } = useView();
  const holder = useRef<HTMLDivElement>(null);
  const mounted = useRef<ReturnType<typeof mount>>(undefined);
  const [tip, setTip] = useState<Tip>();
  const { height = 220, axis } = props;

  // Colours and titles are set once.
  useLayoutEffect(
    () => () => {
      mounted.current?.destroy();
      mounted.current = undefined;
    },
    [dark, axis.title],
  );
  useLayoutEffect(() => {
    const contents = { ...props, address, height };
    if (holder.current) mounted.current ??= mount(holder.current, contents, live, setTip);
    mounted.current?.update(contents);
  }, [props, address, height, dark, live]);

  const side = tip && (tip.x > innerWidth / 2 ? { right: px(innerWidth - tip.x + 14) } : { left: px(tip.x + 14) });
  return (
    <div class="plot" style={{ minHeight: px(height) }}>
      <div ref={holder} role="img" aria-label={props.label} />
      {tip && (
        <div class="tip" style={{ ...side, top: px(tip.y + 14) }}>
          {tip.text}
        </div>
      )}
    </div>
  );
}
