// Usage: node scripts/build-dashboard.mjs bundle|types
// "bundle" writes the dashboard's script, style sheet and licences. "types" writes the API's types, for the checker.
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";

const OUT = "build/web";

/** @param {string} path */
async function readJson(path) {
	return JSON.parse(await readFile(path, "utf8"));
}

/** @param {string[]} inputs The files that went into the bundle. */
async function licencesOf(inputs) {
	const folders = new Set(inputs.flatMap((input) => input.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
	let text = "The dashboard contains these libraries.\n";

	for (const folder of [...folders].sort()) {
		const { name, version } = await readJson(`${folder}/package.json`);
		text += `\n======== ${name} ${version}\n\n${await readFile(`${folder}/LICENSE`, "utf8")}`;
	}
	return text;
}

async function bundle() {
	const { build } = await import("esbuild");
	const { metafile } = await build({
		entryPoints: { app: "web/dashboard/main.tsx" },
		outdir: `${OUT}/assets`,
		bundle: true,
		minify: true,
		format: "esm",
		target: "es2022",
		legalComments: "none",
		banner: { js: "// Licences: licences.txt, beside this file" },
		metafile: true,
	});
	await writeFile(`${OUT}/assets/licences.txt`, await licencesOf(Object.keys(metafile.inputs)));
}

/**
 * @param {Record<string, any>} whole
 * @param {Record<string, any>} part
 */
function merge(whole, part) {
	for (const [key, value] of Object.entries(part)) whole[key] = key in whole ? merge(whole[key], value) : value;
	return whole;
}

async function types() {
	const { default: generate, astToString } = await import("openapi-typescript");
	/** @type {any} */
	const document = {};

	for (const name of await readdir("web/openapi")) merge(document, await readJson(`web/openapi/${name}`));
	await mkdir(OUT, { recursive: true });
	await writeFile(`${OUT}/openapi.d.ts`, astToString(await generate(document, { emptyObjectsUnknown: true })));
}

await (process.argv[2] === "types" ? types() : bundle());
