// validate.cjs PACKAGES LOG: checks each logged exchange against GitHub's schemas.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");

const [folder, log] = process.argv.slice(2);
const load = createRequire(`${folder}/`);
const Ajv = load("ajv");
const graphql = load("graphql");
const read = (file) => readFileSync(`${folder}/node_modules/@octokit/${file}`, "utf8");

const exchanges = [...new Set(readFileSync(log, "utf8").trim().split("\n"))].map(JSON.parse);
const isGraphql = (exchange) => exchange.target === "/api/graphql";

// A request may hold no field that the schema lacks. A mock's reply may leave fields out.
function tighten(schema, spec, isReply, depth = 0) {
  if (schema.$ref) return tighten(resolve(schema, spec), spec, isReply, depth);
  const { example, examples, format, nullable, required, ...own } = schema;
  const inner = (part) => (depth > 4 ? {} : tighten(part, spec, isReply, depth + 1));
  if (own.properties) {
    const entries = Object.entries(own.properties).map(([name, part]) => [name, inner(part)]);
    Object.assign(own, { properties: Object.fromEntries(entries), additionalProperties: false });
  }
  if (own.items) own.items = inner(own.items);
  if (own.oneOf) [own.anyOf, own.oneOf] = [own.oneOf, undefined];
  for (const word of ["anyOf", "allOf"]) own[word] &&= own[word].map(inner);
  delete own.discriminator;
  if (required && !isReply) own.required = required;
  return nullable ? { anyOf: [{ type: "null" }, own] } : own;
}

function resolve(part, spec) {
  return part.$ref ? part.$ref.split("/").slice(1).reduce((at, name) => at[name], spec) : part;
}

function restChecker(file) {
  const spec = JSON.parse(read(`openapi/generated/${file}`));
  const ajv = new Ajv({ strict: false });
  const compiled = new Map();
  const seen = new Set();
  const holds = (schema, value, isReply, what) => {
    if (!compiled.has(schema)) compiled.set(schema, ajv.compile(tighten(schema, spec, isReply)));
    const validate = compiled.get(schema);
    assert(validate(value), `${what}: ${JSON.stringify(validate.errors)}`);
  };
  const routes = Object.keys(spec.paths)
    .sort((one, other) => one.split("{").length - other.split("{").length)
    .map((route) => [route, new RegExp(`^/api/v3${route.replace(/\{[^}]+\}/g, "[^/]+")}$`)]);
  const check = ({ method, target, body, status, reply }) => {
    const url = new URL(target, "http://host.invalid");
    const route = routes.find(([, pattern]) => pattern.test(url.pathname))?.[0];
    const operation = spec.paths[route]?.[method.toLowerCase()];
    assert(operation, `no such operation: ${method} ${target}`);
    seen.add(operation.operationId);
    const parameters = (operation.parameters ?? []).map((own) => resolve(own, spec));
    for (const [name, value] of url.searchParams) {
      const parameter = parameters.find((own) => own.name === name && own.in === "query");
      assert(parameter, `no parameter ${name} in ${route}`);
      holds(parameter.schema, parameter.schema.type === "integer" ? Number(value) : value, false, name);
    }
    const request = operation.requestBody?.content["application/json"].schema;
    if (request) holds(request, body, false, `${method} ${route}`);
    else assert.equal(body, null, `${method} ${route} takes no body`);
    if (status < 300) {
      assert(operation.responses[status], `${method} ${route} never answers ${status}`);
      const answer = resolve(operation.responses[status], spec).content?.["application/json"];
      if (answer) holds(answer.schema, reply, true, `the reply to ${method} ${route}`);
    }
  };
  return { check, seen };
}

for (const file of ["api.github.com.json", "ghes-3.19.json"]) {
  const { check, seen } = restChecker(file);
  exchanges.filter((exchange) => !isGraphql(exchange)).forEach(check);
  assert.equal(seen.size, 13, `the scenarios reached only ${[...seen]}`);
  const review = exchanges.find((own) => own.method === "POST" && own.target.endsWith("/reviews"));
  assert.throws(() => check({ ...review, body: { ...review.body, event: "COMMENTED" } }));
  assert.throws(() => check({ ...review, body: { ...review.body, comment: [] } }));
  console.log(`ok: all ${seen.size} REST operations hold to ${file}`);
}

const schema = graphql.buildSchema(read("graphql-schema/schema.graphql"), { assumeValidSDL: true });
// GitHub's schema breaks a rule on deprecation that says nothing of our queries.
schema.__validationErrors = [];
const queries = new Set();
for (const { body, reply } of exchanges.filter(isGraphql)) {
  const document = graphql.parse(body.query);
  assert.deepEqual(graphql.validate(schema, document), [], body.query);
  // Running the query over the mock's reply checks the variables, and the reply's types.
  const result = graphql.executeSync({ schema, document, variableValues: body.variables, rootValue: reply.data });
  assert.deepEqual(JSON.parse(JSON.stringify(result)), reply, body.query);
  queries.add(body.query);
}
assert.equal(queries.size, 4);
assert.notDeepEqual(graphql.validate(schema, graphql.parse("{ viewer { logon } }")), []);
console.log(`ok: all ${queries.size} GraphQL operations hold to schema.graphql`);
