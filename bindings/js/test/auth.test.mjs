import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { collect, Source, Tools } from "lastpage";
import { KEY, onePage, quiet, range, serve, tickets } from "./support/api.mjs";
import { ROOT, run } from "./support/system.mjs";

const SECRET = "s3cr3t/t0ken+$&=";
const env = { TOKEN: SECRET };

async function logged(source) {
  const log = [];
  const result = await collect(source, { log: (entry) => log.push(entry) }).all();
  return { ...result, everything: JSON.stringify([result, log]) };
}

for (const [auth, sent, expected] of [
  [{ type: "bearer" }, ({ headers }) => headers.authorization, `Bearer ${SECRET}`],
  [
    { type: "basic", username: "ann" },
    ({ headers }) => headers.authorization,
    `Basic ${btoa(`ann:${SECRET}`)}`,
  ],
  [{ type: "header", name: "X-Key", prefix: "Key " }, ({ headers }) => headers["x-key"], `Key ${SECRET}`],
  [{ type: "query", name: "key" }, ({ query }) => query.get("key"), SECRET],
]) {
  test(`${auth.type} auth is sent, and its echo is hidden`, async (t) => {
    const api = await serve(t, (request) => [{ id: 1, echo: sent(request) }]);
    const { records } = await logged(new Source(onePage(api, { auth: { ...auth, env: "TOKEN" } }), { env }));
    assert.equal(sent(api.requests[0]), expected);
    assert.match(records[0].echo, /^(\w+ )?LASTPAGE-REDACTED=*$/);
  });
}

test("a credential in a next link is hidden, then put back", async (t) => {
  const link = `/items?token=${encodeURIComponent(SECRET)}&after=1`;
  const api = await serve(t, ({ query }, response) => {
    if (query.has("after")) return void response.writeHead(403).end(`no ${SECRET.replace("/", "\\/")}`);
    response.setHeader("Link", `<${link}>; rel="next"`);
    return [{ id: 1, link }];
  });
  const { everything } = await logged(
    new Source(onePage(api, { paging: { style: "link" } }), { credential: SECRET }),
  );
  assert.equal(api.requests[1].url, link);
  assert.doesNotMatch(everything, /s3cr3t/);
});

test("a credential in the message of a failed fetch is hidden", async (t) => {
  const fetch = (_, { headers }) => Promise.reject(new Error(`refused ${headers.get("authorization")}`));
  const { everything } = await logged(new Source((await tickets(t)).keys, { credential: SECRET, fetch }));
  assert.match(everything, /refused Bearer LASTPAGE-REDACTED/);
});

test("a short credential does not damage records", async (t) => {
  const api = await serve(t, () => [{ id: 1, name: "admin", link: "/?key=admin" }]);
  const { records } = await logged(new Source(onePage(api), { credential: "admin" }));
  assert.deepEqual(records, [{ id: 1, name: "admin", link: "/?key=LASTPAGE-REDACTED" }]);
});

test("a missing credential is an error before any request", async (t) => {
  const api = await tickets(t);
  const source = new Source({ ...api.keys, auth: { type: "bearer", env: "TOKEN" } }, { env: {} });
  await assert.rejects(collect(source).all(), { code: "credential", message: /TOKEN/ });
  assert.equal(api.requests.length, 0);
});

test("a credential function is asked again after a 401", async (t) => {
  const api = await tickets(t);
  api.intercept = ({ headers, query }, response) =>
    query.has("cursor") && headers.authorization === "Bearer token-number-1" && response.writeHead(401).end();
  let asked = 0;
  const { report } = await logged(
    new Source(api.keys, { credential: async () => `token-number-${++asked}` }),
  );
  assert.deepEqual([report.complete, asked], [true, 2]);
});

test("each caller has their own credential, and an unknown one has none", async (t) => {
  const api = await tickets(t, { count: 3 });
  const credential = ({ caller }) => ({ ann: "anns-token", bob: "bobs-token" })[caller];
  const keys = { ...api.keys, auth: { type: "bearer", env: "TOKEN" } };
  const tools = new Tools(new Source(keys, { credential, env }), quiet);
  for (const caller of ["ann", "bob"]) await tools.call("tickets", {}, { caller });
  assert.equal((await tools.call("tickets", {}, { caller: "eve" })).error.code, "request_failed");
  assert.deepEqual(
    api.requests.map(({ headers }) => headers.authorization),
    ["Bearer anns-token", "Bearer bobs-token"],
  );
});

const BOTOCORE = `
import json, sys
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
for service, method, url, headers, body in json.loads(sys.argv[1]):
    names = headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    request = AWSRequest(method, url, {name: headers[name] for name in names}, body)
    request.context["timestamp"] = headers["x-amz-date"]
    auth = (S3SigV4Auth if service == "s3" else SigV4Auth)(Credentials("dummy", "dummy-secret"), service, "eu-west-1")
    print(auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request))
`;

test("SigV4 signatures are botocore's", async (t) => {
  const api = await serve(t, ({ headers }) => [{ id: headers["x-amz-security-token"] }]);
  const aws = {
    AWS_ACCESS_KEY_ID: "dummy",
    AWS_SECRET_ACCESS_KEY: "dummy-secret",
    AWS_SESSION_TOKEN: "dummy-session",
    AWS_REGION: "eu-west-1",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const services = {
    s3: { query: { prefix: "a b/+é" } },
    dynamodb: { method: "POST", body: { TableName: "é" }, headers: { "X-Amz-Target": "Scan" } },
  };
  const sent = [];
  for (const [service, keys] of Object.entries(services)) {
    const { records } = await logged(
      new Source(onePage(api, { ...keys, auth: { type: "sigv4", service } }), { env: aws }),
    );
    assert.deepEqual(records, [{ id: "LASTPAGE-REDACTED" }]);
    const { method, url, headers, body } = api.requests.at(-1);
    sent.push([service, method, api.origin + url, headers, body]);
  }
  const { stdout } = await run(join(ROOT, ".tools/venv/bin/python"), ["-c", BOTOCORE, JSON.stringify(sent)], {
    env: aws,
  });
  assert.deepEqual(
    api.requests.map(({ headers }) => headers.authorization.slice(-64)),
    stdout.trim().split("\n"),
  );
});

test("a refresh token needs a store, which keeps its successors sealed", async (t) => {
  const issuer = await serve(t, () => {
    const number = issuer.requests.length;
    return {
      access_token: `access-token-${number}`,
      refresh_token: `refresh-token-${number}`,
      expires_in: 0,
    };
  });
  const auth = { type: "oauth2", token_url: issuer.origin, client_id: "desktop", refresh_env: "REFRESH" };
  const keys = onePage(await serve(t, () => [{ id: 1 }]), { auth });
  const options = { env: { REFRESH: "refresh-token-0", LASTPAGE_KEY: KEY } };
  await assert.rejects(collect(new Source(keys, options)).all(), {
    code: "credential",
    message: /tokenStore/,
  });
  const tokenStore = new Map();
  for (let run = 0; run < 2; run++)
    assert.ok((await logged(new Source(keys, { ...options, tokenStore }))).report.complete);
  const spent = issuer.requests.map(({ body }) => new URLSearchParams(body).get("refresh_token"));
  assert.deepEqual(
    spent,
    range(0, 3).map((number) => `refresh-token-${number}`),
  );
  assert.doesNotMatch([...tokenStore.values()].join(), /refresh-token/);
});

test("parallel calls share one OAuth2 token", async (t) => {
  const issuer = await serve(t, () => ({ access_token: "an-access-token" }));
  const auth = { type: "oauth2", token_url: issuer.origin, client_id: "reports", env: "TOKEN" };
  const tools = new Tools(new Source({ ...(await tickets(t)).keys, auth }, { env }));
  const results = await Promise.all(
    ["ann", "bob", "eve"].map((caller) => tools.call("tickets_scan", {}, { caller })),
  );
  assert.deepEqual([results.map(({ matches }) => matches), issuer.requests.length], [[25, 25, 25], 1]);
});

test("a credential function that hangs does not hold a call past its time", async (t) => {
  const source = new Source((await tickets(t)).keys, { credential: () => new Promise(() => {}) });
  const result = await new Tools(source, { ...quiet, callTime: "50ms" }).call("tickets");
  assert.notEqual(result.coverage?.complete, true);
});
