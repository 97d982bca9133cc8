// Reports, programs and logs: shown, copied and saved.
import type { JSX } from "preact";
import { request } from "../api";
import { attempt } from "./dialog";

export function Text(props: { text: string; short?: boolean }): JSX.Element {
	return (
		<pre class={props.short ? "short" : undefined} tabIndex={0}>
			{props.text}
		</pre>
	);
}

/** A page that is served without TLS from another machine has no clipboard API. */
async function copy(text: string): Promise<string> {
	if (navigator.clipboard) {
		await navigator.clipboard.writeText(text);
		return "Copied.";
	}
	const supply = (event: ClipboardEvent): void => {
		event.clipboardData?.setData("text/plain", text);
		event.preventDefault();
	};

	document.addEventListener("copy", supply, { once: true });
	if (!document.execCommand("copy")) throw new Error("the browser does not allow copying here");
	return "Copied.";
}

export function CopyButton(props: { text: string; what: string }): JSX.Element {
	return (
		<button type="button" aria-label={`Copy ${props.what}`} onClick={() => attempt(() => copy(props.text))}>
			Copy
		</button>
	);
}

/** Saves `text`, or else what the API gives at `path`. A plain link could not send the token. */
export function SaveButton(props: { file: string; label?: string; text?: string; path?: string }): JSX.Element {
	const save = async (): Promise<undefined> => {
		const blob = props.path ? await (await request(props.path)).blob() : (props.text ?? "");
		const link = document.createElement("a");

		link.href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
		link.download = props.file;
		link.click();
		setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
	};

	return (
		<button type="button" onClick={() => attempt(save)}>
			{props.label ?? `Download ${props.file}`}
		</button>
	);
}
