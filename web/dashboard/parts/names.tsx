// How boards, bugs, runs and builds are named and marked, wherever they appear.
import type { JSX } from "preact";
import type { Api } from "../api";
import { href } from "../router";
import { Pill, type Tone } from "./layout";

export function BoardLink({ name }: { name: string }): JSX.Element {
	return <a href={href(["boards", name])}>{name}</a>;
}

export function BugLink({ id, title }: { id: number; title?: string }): JSX.Element {
	return <a href={href(["bugs", id])}>{title ?? `bug ${id}`}</a>;
}

export function RunLink({ id, name }: { id: number; name?: string }): JSX.Element {
	return <a href={href(["campaigns", id])}>{name ? `${name}, run ${id}` : `run ${id}`}</a>;
}

export function BuildLink({ id }: { id: number | null | undefined }): JSX.Element | null {
	return id ? <a href={href(["builds", id])}>build {id}</a> : null;
}

export function needsHands(board: Api["BoardInBrief"]): boolean {
	return board.quarantined || (board.state === "failed" && !board.kernel_at_fault);
}

export function boardMark(board: Api["BoardInBrief"]): [string, Tone] {
	if (board.hold) return ["held", "info"];
	if (board.quarantined) return ["quarantined", "bad"];
	if (board.kernel_at_fault) return ["kernel does not boot", "warn"];
	if (board.state === "failed") return ["failed to boot", "bad"];
	if (board.state === "running") return board.reproducing ? ["reproducing", "info"] : ["fuzzing", "good"];
	if (board.state === "idle" || board.state === "left") return [board.state, "plain"];
	if (board.state === "lent" || board.state === "retesting") return [board.state, "info"];
	return [board.state.replace("-", " "), "warn"];
}

export function BoardState({ board }: { board: Api["BoardInBrief"] }): JSX.Element {
	const [label, tone] = boardMark(board);

	return <Pill tone={tone}>{label}</Pill>;
}

const BUG_MARKS: Record<string, [string, Tone]> = {
	open: ["open", "warn"],
	regression: ["regression", "bad"],
	"fix-fails": ["fix fails", "bad"],
	"fix-pending": ["fix pending", "info"],
	stopped: ["gone quiet", "info"],
	fixed: ["fixed", "good"],
};

export function BugState({ bug }: { bug: Api["Bug"] }): JSX.Element {
	const [label, tone] = BUG_MARKS[bug.substate ?? bug.state] ?? [bug.state, "plain"];

	return <Pill tone={tone}>{label}</Pill>;
}

export function ReproducerMark({ kind, search }: { kind: string | null; search?: string | null }): JSX.Element {
	if (kind) return <Pill tone="good">{kind === "c" ? "C file" : "program"}</Pill>;
	return <span class="muted">{search === "running" ? "searching…" : search === "queued" ? "queued" : "none"}</span>;
}

export function hasEnded(run: { state: string }): boolean {
	return run.state !== "running" && run.state !== "queued";
}

export function RunState({ run }: { run: Pick<Api["RunFigures"], "state" | "phase"> }): JSX.Element {
	const tones: Record<string, Tone> = { running: "good", queued: "info", failed: "bad", interrupted: "warn" };

	return <Pill tone={tones[run.state]}>{hasEnded(run) ? run.state : run.phase.replace("-", " ")}</Pill>;
}

export function RunFinds({ run }: { run: Api["RunInBrief"] }): JSX.Element {
	const { new: fresh, returned, known } = run.bug_counts;

	return (
		<span class="marks">
			{fresh > 0 && <Pill tone="warn">{fresh} new</Pill>}
			{returned > 0 && <Pill tone="bad">{returned} returned</Pill>}
			{run.fixed_bugs.length > 0 && <Pill tone="good">{run.fixed_bugs.length} fixed</Pill>}
			{(known > 0 || fresh + returned === 0) && (
				<span class="muted">{known ? `${known} known` : "no crashes"}</span>
			)}
		</span>
	);
}
