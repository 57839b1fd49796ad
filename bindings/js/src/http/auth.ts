// Finds a credential and adds it to requests. The component never sees it.

import type { Credential } from "../credential.js";
import type { Request } from "../engine.js";
import { percentEncode, Redactor } from "./redact.js";
import { sigv4 } from "./sigv4.js";

// A shorter password is a filler, as in `KEY:X`, and hiding it would damage records and links.
const SHORTEST_PASSWORD = 4;

export type Environment = Readonly<Record<string, string | undefined>>;

/** A source's `auth` table, which the component has checked. */
export interface Auth {
  type: string;
  env?: string | null;
  command?: string[] | null;
  name?: string | null;
  prefix?: string | null;
  username?: string | null;
  service?: string | null;
  region?: string | null;
}

export interface Signer {
  redactor: Redactor;
  sign: (request: Request) => Request | Promise<Request>;
}

export async function findSigner(
  auth: Auth | null,
  credential: Credential | undefined,
  env: Environment,
  caller: string | undefined,
): Promise<Signer> {
  if (!auth && credential === undefined) return { redactor: new Redactor([]), sign: (request) => request };
  // A function that knows no such caller must not fall back on the environment's credential.
  const given = typeof credential === "function" ? ((await credential({ caller })) ?? "") : credential;
  if (auth?.type === "sigv4") {
    if (typeof given === "string")
      throw new Error("a `sigv4` credential has `accessKeyId` and `secretAccessKey`");
    return sigv4(auth, given, env);
  }
  if (given !== undefined) return withSecret(auth ?? { type: "bearer" }, checked(given, "`credential`"));
  if (!auth?.env)
    throw new Error("pass `credential`; or, for `auth.command`, use `readSource` of lastpage/node");
  return withSecret(auth, checked(env[auth.env], `the environment variable ${auth.env}`));
}

function checked(value: unknown, origin: string): string {
  const secret = typeof value === "string" ? value.trim() : "";
  if (!secret) throw new Error(`there is no credential: ${origin} is missing or empty`);
  if (/\p{Cc}/u.test(secret)) throw new Error(`a credential is one line, but ${origin} is not`);
  return secret;
}

function withSecret(auth: Auth, secret: string): Signer {
  const inHeader = (name: string, value: string, ...more: string[]): Signer => ({
    redactor: new Redactor([secret, ...more]),
    sign: (request) => ({
      ...request,
      headers: [
        ...request.headers.filter(([other]) => other.toLowerCase() !== name.toLowerCase()),
        [name, value],
      ],
    }),
  });
  switch (auth.type) {
    case "bearer":
      return inHeader("Authorization", `Bearer ${secret}`);
    case "header":
      return inHeader(auth.name!, (auth.prefix ?? "") + secret);
    case "query":
      return {
        redactor: new Redactor([secret]),
        sign: (request) => ({
          ...request,
          url: withKey(request.url, percentEncode(auth.name!), percentEncode(secret)),
        }),
      };
    case "basic": {
      // With no user name, the secret is `user:password`, or a key that stands for the user.
      const login =
        auth.username != null ? `${auth.username}:${secret}` : secret.includes(":") ? secret : `${secret}:`;
      const password = login.slice(login.indexOf(":") + 1);
      const encoded = btoa(String.fromCharCode(...new TextEncoder().encode(login)));
      return inHeader(
        "Authorization",
        `Basic ${encoded}`,
        password.length >= SHORTEST_PASSWORD ? password : "",
        encoded.replace(/=+$/, ""),
      );
    }
    default:
      throw new Error(`this package does not know the auth type \`${auth.type}\``);
  }
}

/** A link that carries the key keeps it in its place. */
function withKey(url: string, name: string, value: string): string {
  const [base, ...rest] = url.split("?");
  const query = rest.join("?");
  const pair = `${name}=${value}`;
  const parts = query ? query.split("&").map((part) => (part.split("=")[0] === name ? pair : part)) : [];
  return `${base}?${(parts.includes(pair) ? parts : [...parts, pair]).join("&")}`;
}
