// xterm.js styles itself in two ways that the content security policy forbids. This turns both into ways that it allows.

/** A stand-in for <style>, which puts its text into a style sheet that a script may own. */
function styleElement(): HTMLElement {
	const sheet = new CSSStyleSheet();
	const element = document.createElement("template");

	document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
	Object.defineProperty(element, "textContent", { set: (text: string) => sheet.replaceSync(text) });
	element.remove = () => {
		document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet);
	};
	return element;
}

/** xterm.js colours a selection through the style attribute. */
function setAttribute(this: HTMLElement, name: string, value: string): void {
	if (name === "style") this.style.cssText = value;
	else HTMLElement.prototype.setAttribute.call(this, name, value);
}

/** Parts of xterm.js ignore its documentOverride option, so this changes the page's own document. */
export function allowTerminalStyles(): void {
	const createElement = (tag: string): HTMLElement => {
		if (tag === "style") return styleElement();
		const element = Document.prototype.createElement.call(document, tag);

		return tag === "span" ? Object.assign(element, { setAttribute }) : element;
	};

	Object.assign(document, { createElement });
}
