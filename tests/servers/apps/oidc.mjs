// An authorization server, by oidc-provider. Usage: PORT SIGNING_KEY_AS_JWK CLIENT_SECRET
import { createRequire } from "node:module";
import process from "node:process";
import { pathToFileURL, URL } from "node:url";

const { resolve } = createRequire(new URL("../../../.tools/npm/package.json", import.meta.url));
const { Provider, errors } = await import(pathToFileURL(resolve("oidc-provider")));
const { jwtVerify } = await import(pathToFileURL(resolve("jose")));

const [port, jwk, secret] = process.argv.slice(2);
const [issuer, key] = [`http://127.0.0.1:${port}`, JSON.parse(jwk)];
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const OF_A_PERSON = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"];
// A native client may come back to any port on loopback.
const native = { application_type: "native", redirect_uris: ["http://127.0.0.1/callback"] };

const provider = new Provider(issuer, {
  jwks: { keys: [key] },
  scopes: ["openid", "offline_access", "things.read"],
  clients: [
    {
      client_id: "reports",
      client_secret: secret,
      grant_types: ["client_credentials", EXCHANGE, ...OF_A_PERSON],
    },
    { client_id: "desktop", token_endpoint_auth_method: "none", grant_types: OF_A_PERSON },
  ].map((client) => ({ ...native, ...client })),
  rotateRefreshToken: true,
  pkce: { required: () => true },
  features: {
    clientCredentials: { enabled: true },
    deviceFlow: { enabled: true },
    introspection: { enabled: true, allowedPolicy: () => true },
    registration: { enabled: true },
    revocation: { enabled: true },
    // A token for a named resource is a JWT. Any other is opaque, and is checked by introspection.
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "things.read", accessTokenFormat: "jwt" }),
    },
  },
});

// The provider leaves the policy of a token exchange to its user. It has checked the client by now.
provider.registerGrantType(
  EXCHANGE,
  async (ctx) => {
    const { params, client } = ctx.oidc;
    if (params.subject_token_type !== "urn:ietf:params:oauth:token-type:access_token")
      throw new errors.InvalidRequest("unknown subject_token_type");
    const { payload } = await jwtVerify(
      params.subject_token,
      { kty: key.kty, n: key.n, e: key.e },
      { issuer },
    ).catch(() => {
      throw new errors.InvalidGrant("bad subject_token");
    });
    const token = new provider.AccessToken({ accountId: payload.sub, client, scope: params.scope });
    ctx.body = {
      access_token: await token.save(),
      issued_token_type: params.subject_token_type,
      token_type: "Bearer",
      expires_in: token.expiration,
    };
  },
  ["subject_token", "subject_token_type", "scope"],
);

// For the tests: the grant and the reply of each request for a token.
const asked = [];
provider.use(async (ctx, next) => {
  if (ctx.path === "/asked") return void (ctx.body = asked);
  await next();
  if (ctx.path === "/token") asked.push({ grant: ctx.oidc.params?.grant_type, ...ctx.body });
  // Keeps the wait for a device code short.
  if (ctx.path === "/device/auth") ctx.body = { ...ctx.body, interval: 1 };
});
provider.listen(Number(port), "127.0.0.1");
