// What TypeScript's language service says each name on some lines refers to.
//
// Each line of input is {"root", "added": {path: [line]}, "packages": {name: folder}}, and each
// line of output is the list of uses. It runs in a folder where `typescript` is installed.

const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const ts = require(require.resolve("typescript", { paths: [process.cwd()] }));

let roots = [];
let options = {};
let round = 0;
const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getProjectVersion: () => String(round),
  getScriptFileNames: () => roots,
  getScriptVersion: (file) => String(fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs),
  getScriptSnapshot: (file) =>
    fs.existsSync(file) ? ts.ScriptSnapshot.fromString(fs.readFileSync(file, "utf8")) : undefined,
  getCompilationSettings: () => options,
  getDefaultLibFileName: ts.getDefaultLibFilePath,
});

// The repository is not built, so each of its packages is mapped to its source.
function settings(root, packages) {
  const paths = {};
  for (const [name, folder] of Object.entries(packages)) {
    const base = path.join(root, folder);
    paths[name] = [path.join(base, "index.ts"), path.join(base, "src/index.ts")];
    paths[`${name}/*`] = [path.join(base, "*"), path.join(base, "src/*")];
  }
  return {
    paths,
    strict: true,
    allowJs: true,
    jsx: ts.JsxEmit.ReactJSX,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.ESNext,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
  };
}

function isUse(node) {
  const { parent } = node;
  if (ts.isJsxAttribute(parent) || ts.isJsxClosingElement(parent)) return false;
  const isUsedName =
    ts.isPropertyAccessExpression(parent) ||
    ts.isImportSpecifier(parent) ||
    ts.isImportClause(parent) ||
    ts.isExportSpecifier(parent) ||
    ts.isShorthandPropertyAssignment(parent) ||
    (ts.isBindingElement(parent) && !parent.propertyName && ts.isObjectBindingPattern(parent.parent));
  return parent.name !== node || isUsedName;
}

function kind(node) {
  if (ts.isObjectLiteralExpression(node.parent) || ts.isModuleDeclaration(node)) return "left out";
  const isField =
    ts.isPropertyDeclaration(node) ||
    ts.isPropertySignature(node) ||
    ts.isEnumMember(node) ||
    ts.isPropertyAccessExpression(node) ||
    ts.isParameterPropertyDeclaration(node, node.parent);
  if (isField) return "field";
  const isLocal = ts.findAncestor(node.parent, (outer) => ts.isBlock(outer) || ts.isFunctionLike(outer));
  return isLocal || ts.isTypeParameterDeclaration(node) ? "left out" : "declaration";
}

function declarations(root, file, node) {
  const program = service.getProgram();
  const inside = [];
  let isResolved = false;
  for (const found of service.getDefinitionAtPosition(file.fileName, node.getStart()) ?? []) {
    const source = program.getSourceFile(found.fileName);
    const relative = path.relative(root, found.fileName);
    if (!source || relative.startsWith("..") || found.kind === "module") {
      isResolved = true;
      continue;
    }
    let name = ts.getTokenAtPosition(source, found.textSpan.start);
    // A constructor stands for its class.
    if (found.kind === "constructor") name = ts.findAncestor(name, ts.isClassLike)?.name ?? name;
    if (found.kind === "alias" || name === node) continue;
    isResolved = true;
    // A call also leads to the nameless signature that it matches.
    if (name.parent.name !== name) continue;
    const line = source.getLineAndCharacterOfPosition(name.getStart()).line + 1;
    inside.push({ path: relative, line, name: name.text, kind: kind(name.parent) });
  }
  return isResolved ? inside : null;
}

function uses({ root, added, packages }) {
  round += 1;
  roots = Object.keys(added).map((file) => path.join(root, file));
  options = settings(root, packages);
  const found = [];
  for (const [relative, numbers] of Object.entries(added)) {
    const file = service.getProgram().getSourceFile(path.join(root, relative));
    const lines = new Set(numbers);
    const visit = (node) => {
      if (ts.isIdentifier(node) || ts.isPrivateIdentifier(node)) {
        const line = file.getLineAndCharacterOfPosition(node.getStart()).line + 1;
        if (lines.has(line) && isUse(node)) {
          found.push({ path: relative, line, name: node.text, declarations: declarations(root, file, node) });
        }
      }
      ts.forEachChild(node, visit);
    };
    service.getProgram().getTypeChecker();
    visit(file);
  }
  return found;
}

readline
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(JSON.stringify(uses(JSON.parse(line)))));
