// Writes the server's version and settings into package.json: settings.mjs PROGRAM [--check]
// With --check it writes nothing, and fails if they differ.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const [program = "prelook", flag] = process.argv.slice(2);
const ask = (...words) => execFileSync(program, words, { encoding: "utf8" }).trim();

const OWN = {
  "prelook.server.path": {
    type: "string",
    default: "",
    scope: "machine",
    markdownDescription:
      "The `prelook` program. By default: the one inside the extension, else the one on the PATH.",
  },
};

/** Each setting, with its path. Profiles pick among repositories, as workspace settings do here. */
function* leaves(schema, path = []) {
  for (const [name, own] of Object.entries(schema.properties)) {
    if (!("x-user-only" in own)) yield* leaves(own, [...path, name]);
    else if (name !== "profile") yield [[...path, name], own];
  }
}

function property({ description, "x-user-only": isUserOnly, ...rest }) {
  // The settings editor has a text box for a string, but none for a string or null.
  if (!rest.enum && String(rest.type) === "string,null")
    Object.assign(rest, { type: "string", default: "" });
  return {
    ...rest,
    scope: isUserOnly ? "machine" : "resource",
    markdownDescription: description?.replaceAll("\n", " "),
  };
}

// VS Code knows none of Rust's number formats.
const withoutFormat = (key, value) =>
  key === "format" && typeof value === "string" ? undefined : value;
const sections = new Map([["general", OWN]]);
for (const [path, schema] of leaves(JSON.parse(ask("generate", "schema"), withoutFormat))) {
  const title = path.length > 1 ? path[0] : "general";
  const name = path.join(".").replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  sections.set(title, { ...sections.get(title), [`prelook.${name}`]: property(schema) });
}

const file = new URL("../package.json", import.meta.url);
const old = readFileSync(file, "utf8");
const manifest = JSON.parse(old);
manifest.version = ask("--version").split(" ")[1];
manifest.contributes.configuration = [...sections].map(([title, properties], order) => ({
  title: title[0].toUpperCase() + title.slice(1),
  order,
  properties,
}));
const text = `${JSON.stringify(manifest, null, 2)}\n`;
if (flag !== "--check") {
  writeFileSync(file, text);
} else if (text !== old) {
  console.error(
    `package.json is behind the server. In editors/vscode, run: npm run settings -- ${program}`,
  );
  process.exitCode = 1;
}
