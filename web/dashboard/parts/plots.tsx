// Coverage and rate against time, drawn by uPlot.
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Api } from "../api";
import { count, duration, shortCount } from "../format";

const HEIGHT = 170;
const MOST_RATE_POINTS = 120;
const TIME_STEPS = [
	5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 28800, 86400, 172800, 604800, 2592000,
];

export interface Curve {
	name: string;
	timeline: Api["Timeline"];
}

type Points = [number[], number[]];

function coverageOf(timeline: Api["Timeline"]): Points {
	return [timeline.map((point) => point.seconds), timeline.map((point) => point.coverage)];
}

function rateOf(timeline: Api["Timeline"]): Points {
	const step = Math.ceil(timeline.length / MOST_RATE_POINTS);
	const points: Points = [[], []];

	for (let i = step; i < timeline.length && step > 0; i += step) {
		const [before, point] = [timeline[i - step], timeline[i]];

		if (!before || !point || point.seconds - before.seconds < 1) continue;
		points[0].push(point.seconds);
		points[1].push(Math.max(0, point.programs - before.programs) / (point.seconds - before.seconds));
	}
	return points;
}

function colour(name: string): () => string {
	return () => getComputedStyle(document.documentElement).getPropertyValue(name);
}

/** The value under the pointer, or else the latest. */
function legendOf(format: (value: number) => string): uPlot.Series.Value {
	return (plot, pointed, series, index) => {
		const value =
			index === null
				? Array.from(plot.data?.[series] ?? [])
						.filter(Number.isFinite)
						.at(-1)
				: pointed;

		return typeof value === "number" ? format(value) : "–";
	};
}

function optionsFor(names: string[], width: number): uPlot.Options {
	const axis = {
		stroke: colour("--muted"),
		grid: { stroke: colour("--line"), width: 1 },
		ticks: { show: false },
		font: "12px system-ui, sans-serif",
	};

	return {
		width,
		height: HEIGHT,
		padding: [10, 14, 0, 0],
		cursor: { drag: { x: false }, y: false },
		scales: {
			x: { time: false, range: (_, __, max) => [0, Math.max(max ?? 0, 30)] },
			y: { range: (_, __, max) => [0, Math.max((max ?? 0) * 1.08, 10)] },
		},
		axes: [
			{ ...axis, size: 26, space: 70, incrs: TIME_STEPS, values: (_, ticks) => ticks.map(duration) },
			{ ...axis, size: 48, values: (_, ticks) => ticks.map(shortCount) },
		],
		series: [
			{
				label: "After",
				// Curves may end at different times.
				value:
					names.length === 1
						? legendOf(duration)
						: (_, at, __, index) => (index === null ? "each one's end" : duration(at)),
			},
			...names.map(
				(label, index): uPlot.Series => ({
					label,
					stroke: colour(index ? "--second" : "--accent"),
					fill: names.length === 1 ? colour("--accent-wash") : undefined,
					dash: index ? [6, 4] : undefined,
					width: 2,
					spanGaps: true,
					points: { show: false },
					value: legendOf(count),
				}),
			),
		],
	};
}

function Plot(props: { title: string; curves: Curve[]; pointsOf: (timeline: Api["Timeline"]) => Points }): JSX.Element {
	const box = useRef<HTMLDivElement>(null);
	const plot = useRef<uPlot>();
	const names = props.curves.map((curve) => curve.name).join("\n");
	const points = props.curves.map((curve) => props.pointsOf(curve.timeline));
	const latest = props.curves.map((curve, index) => `${curve.name} ends at ${count(points[index]?.[1].at(-1) ?? 0)}`);

	useEffect(() => {
		const element = box.current;
		if (!element) return;
		const made = new uPlot(
			optionsFor(names.split("\n"), element.clientWidth),
			[[], ...names.split("\n").map(() => [])],
			element,
		);
		const resizer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
		const scheme = matchMedia("(prefers-color-scheme: dark)");
		const redraw = (): void => made.redraw(false, true);

		plot.current = made;
		resizer.observe(element);
		scheme.addEventListener("change", redraw);
		return () => {
			resizer.disconnect();
			scheme.removeEventListener("change", redraw);
			made.destroy();
		};
	}, [names]);
	useEffect(() => plot.current?.setData(uPlot.join(points)));
	return (
		<figure>
			<figcaption>{props.title}</figcaption>
			<div ref={box} class="plot" role="img" aria-label={`${props.title} against time: ${latest.join(", ")}`} />
		</figure>
	);
}

export function Plots({ curves }: { curves: Curve[] }): JSX.Element {
	return (
		<div class="columns">
			<Plot title="Coverage, in kernel PCs" curves={curves} pointsOf={coverageOf} />
			<Plot title="Programs a second" curves={curves} pointsOf={rateOf} />
		</div>
	);
}
