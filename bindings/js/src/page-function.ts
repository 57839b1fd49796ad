// Presents a plain function to the component as an API that takes JSON by POST.

import { LastpageError } from "./error.js";
import type { Fetch } from "./http/exchange.js";
import { parse, stringify } from "./json.js";

/** Takes the source's `body`, with arguments and paging parameters set in it. Gives the page, or a `Response`. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- the source's keys decide the input's shape
export type PageFunction<Input = any> = (
  input: Input,
  context: { caller: string | undefined; signal: AbortSignal },
) => unknown;

type Table = Record<string, unknown>;

/** @internal */
export function functionKeys(keys: Table): Table {
  const inBody = (table: unknown) => ({ in: "body", ...(table as Table) });
  const params = Object.entries((keys.params ?? {}) as Table).map(([name, param]) => [name, inBody(param)]);
  return {
    ...keys,
    url: "https://function.invalid/",
    method: "POST",
    paging: inBody(keys.paging),
    params: Object.fromEntries(params),
  };
}

/** @internal */
export function functionFetch(fetchPage: PageFunction, caller: string | undefined): Fetch {
  return async (_, { body, signal }) => {
    try {
      const page = await fetchPage(parse(body as string), { caller, signal: signal! });
      return page instanceof Response ? page : new Response(stringify(page));
    } catch (error) {
      // Its message may hold a credential that we do not know, and so could not redact.
      const name = error instanceof Error ? error.name : typeof error;
      const status = statusOf(error);
      if (status) return new Response(stringify({ name }), { status, headers: retryAfterOf(error) });
      throw error instanceof LastpageError
        ? error
        : new LastpageError("function", `the page function threw ${name}`);
    }
  };
}

/** The provider's own wait, which SDKs keep with the error or with its response. */
export function retryAfterOf(error: unknown): [string, string][] {
  type Holder = { headers?: unknown; responseHeaders?: unknown } | undefined;
  const known = error as (Holder & { response?: Holder; $response?: Holder }) | null;
  return [known, known?.response, known?.$response]
    .map((holder) => Object(holder?.headers ?? holder?.responseHeaders) as Iterable<[string, unknown]>)
    .flatMap((headers) => (Symbol.iterator in headers ? [...headers] : Object.entries(headers)))
    .filter(([name]) => String(name).toLowerCase() === "retry-after")
    .slice(0, 1)
    .map(([name, value]) => [name, String(value)]);
}

/** Where the common SDKs put it. With it, the component can retry, or see that a cursor went stale. */
export function statusOf(error: unknown): number | undefined {
  const known = error as {
    status?: unknown;
    statusCode?: unknown;
    $metadata?: { httpStatusCode?: unknown };
  } | null;
  const status = known?.status ?? known?.statusCode ?? known?.$metadata?.httpStatusCode;
  return typeof status === "number" && status >= 400 && status < 600 ? status : undefined;
}
