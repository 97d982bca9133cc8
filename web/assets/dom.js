// @ts-check
// Building and updating the page. Text only ever becomes text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

const SVG_TAGS = new Set(["svg", "polygon", "polyline"]);

/**
 * @param {string} selector a tag name and its classes, as in "div.card.empty"
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(selector, attributes, ...children) {
	const [tag, ...classes] = selector.split(".");
	const node = SVG_TAGS.has(tag)
		? document.createElementNS("http://www.w3.org/2000/svg", tag)
		: document.createElement(tag);

	if (classes.length)
		node.classList.add(...classes);
	for (const [name, value] of Object.entries(attributes))
		node.setAttribute(name, value);
	for (const child of children)
		if (child)
			node.append(child);
	return node;
}

/** @param {string} selector @param {Child[]} children */
export function h(selector, ...children) {
	return element(selector, {}, ...children);
}

/**
 * Makes the children of parent equal to wanted, changing only what differs, so that focus,
 * selection, scroll positions and opened details survive an update.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function patch(parent, wanted) {
	const present = [...parent.childNodes];

	wanted.forEach((node, i) => {
		const old = present[i];

		if (!old) {
			parent.append(node);
		} else if (old.nodeName !== node.nodeName) {
			old.replaceWith(node);
		} else if (old instanceof Element && node instanceof Element) {
			patchAttributes(old, node);
			patch(old, [...node.childNodes]);
		} else if (old.textContent !== node.textContent) {
			old.textContent = node.textContent;
		}
	});
	present.slice(wanted.length).forEach((old) => old.remove());
}

/** @param {Element} old @param {Element} wanted */
function patchAttributes(old, wanted) {
	for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
		const value = wanted.getAttribute(name);

		if (name === "open" || value === old.getAttribute(name))
			continue;
		if (value === null)
			old.removeAttribute(name);
		else
			old.setAttribute(name, value);
	}
}
