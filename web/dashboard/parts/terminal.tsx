// A board's serial console, in xterm.js.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Api, asApiError, request } from "../api";
import { sentence } from "../format";
import { watcher } from "../live";
import { ConsoleText } from "./console_text";
import { tell } from "./dialog";
import { Note } from "./layout";
import { allowTerminalStyles } from "./terminal_styles";

const SCROLLBACK_LINES = 10_000;
/** As the API allows. */
const MAX_TYPED_BYTES = 256;

allowTerminalStyles();

/** Returns what sends keys. Requests go one at a time, which keeps the keys in order. */
function typist(board: string): (keys: string) => void {
	let waiting: number[] = [];
	let isSending = false;

	return async (keys) => {
		waiting = waiting.concat(Array.from(new TextEncoder().encode(keys)));
		if (isSending) return;
		isSending = true;
		try {
			while (waiting.length) {
				const hex = waiting
					.splice(0, MAX_TYPED_BYTES)
					.map((byte) => byte.toString(16).padStart(2, "0"))
					.join("");

				await request(`boards/${board}/console/input`, { method: "POST", body: JSON.stringify({ hex }) });
			}
		} catch (thrown) {
			waiting = [];
			tell(sentence(asApiError(thrown).message), true);
		}
		isSending = false;
	};
}

/** False for the keys that the browser keeps: those that leave the terminal, copy and paste. */
function isForBoard(terminal: Terminal, event: KeyboardEvent): boolean {
	if (event.key === "Tab") return !event.shiftKey && !terminal.options.disableStdin;
	if (event.ctrlKey && (event.key === "v" || (event.key === "c" && terminal.hasSelection()))) return false;
	return !terminal.options.disableStdin || event.shiftKey;
}

export function BoardTerminal({ board, mayType }: { board: string; mayType: boolean }): JSX.Element {
	const box = useRef<HTMLDivElement>(null);
	const made = useRef<Terminal>();
	const [trouble, setTrouble] = useState<string | null>(null);
	const [isBlank, setBlank] = useState(true);

	useEffect(() => {
		if (!box.current) return;
		const terminal = new Terminal({
			convertEol: true,
			disableStdin: true,
			scrollback: SCROLLBACK_LINES,
			fontSize: innerWidth < 640 ? 10 : 13,
			fontFamily: 'ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace',
			theme: { background: "#0d1117", foreground: "#d5dde5" },
		});
		const fitter = new FitAddon();
		const resizer = new ResizeObserver(() => fitter.fit());
		const text = new ConsoleText();
		const watch = (): void => {
			let expected = 0;
			let epoch: string | undefined;
			const take = (piece: Api["ConsoleOutput"]): void => {
				epoch ??= piece.epoch;
				if (piece.epoch !== epoch) {
					terminal.writeln("\r\n[the daemon has restarted]");
					watch();
					return;
				}
				if (expected && piece.from > expected) terminal.writeln("\r\n[some output is missing here]");
				expected = piece.next;
				terminal.write(text.clean(piece.hex, !terminal.options.disableStdin));
				setTrouble(piece.trouble);
				if (piece.hex) setBlank(false);
			};

			watcher.set({ board, from: 0, take });
		};

		made.current = terminal;
		terminal.loadAddon(fitter);
		terminal.open(box.current);
		fitter.fit();
		terminal.attachCustomKeyEventHandler((event) => isForBoard(terminal, event));
		terminal.onData(typist(board));
		resizer.observe(box.current);
		watch();
		return () => {
			watcher.set(null);
			resizer.disconnect();
			terminal.dispose();
		};
	}, [board]);
	useEffect(() => {
		if (made.current) made.current.options.disableStdin = !mayType;
	}, [mayType]);
	return (
		<>
			{trouble && <Note tone="warn">{sentence(trouble)}</Note>}
			<div class="terminal-frame">
				<div ref={box} class="terminal-box" />
				{isBlank && (
					<p class="terminal-blank">
						The board has printed nothing since the daemon started. Its log has what came before.
					</p>
				)}
			</div>
		</>
	);
}
