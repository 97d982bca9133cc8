// What of a board's output may reach the terminal. A board under test can print anything.

const ESCAPE = "\x1b";
/** A longer sequence is shown as text, so that a stray escape cannot hide what follows. */
const MAX_SEQUENCE = 32;
const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/u;

export class ConsoleText {
	private readonly decoder = new TextDecoder();
	private pending = "";

	/** Keeps text, line ends, tabs and backspaces. While someone types, a shell may also edit its own line. */
	clean(hex: string, isTyping: boolean): string {
		const bytes = new Uint8Array(hex.length / 2).map((_, i) => Number.parseInt(hex.slice(2 * i, 2 * i + 2), 16));
		let out = "";

		for (const character of this.decoder.decode(bytes, { stream: true })) out += this.take(character, isTyping);
		return out;
	}

	private take(character: string, isTyping: boolean): string {
		const sequence = this.pending;

		this.pending = "";
		if (sequence === ESCAPE && character === "[") {
			this.pending = `${ESCAPE}[`;
			return "";
		}
		if (sequence.length > 1 && /[ -?]/.test(character) && sequence.length < MAX_SEQUENCE) {
			this.pending = sequence + character;
			return "";
		}
		if (sequence.length > 1 && /[@-~]/.test(character))
			return isTyping ? lineEdit(sequence.slice(1) + character) : "";
		if (character === ESCAPE) this.pending = ESCAPE;
		return sequence.slice(1) + (CONTROLS.test(character) && !"\r\n\t\b".includes(character) ? "" : character);
	}
}

/** Moving within the line, and erasing to its end. */
function lineEdit(sequence: string): string {
	if (/^\[0?[JK]$/.test(sequence)) return `${ESCAPE}[K`;
	return /^\[\d{0,3}[CD]$/.test(sequence) ? ESCAPE + sequence : "";
}
