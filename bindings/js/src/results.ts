// The component's JSON, with its own key names. Later releases may add keys.

export interface Scope {
  source: string;
  account: string | null;
  filter: Record<string, unknown>;
  excludes: string[];
  started_at: string;
  finished_at: string;
}

export interface Report {
  version: number;
  complete: boolean;
  /** `end_reached` exactly when `complete` is true; an open set. */
  reason: string;
  statement: string;
  /** Why a request failed, such as `not_found`. */
  cause?: string;
  /** What was seen that makes an assumption doubtful; an open set. */
  caveats: string[];
  /** False while the source's rollout is `shadow`. */
  authoritative: boolean;
  fallback?: string;
  kind: string;
  consistency: string;
  scope: Scope;
  counts: Record<"pages" | "requests" | "distinct" | "duplicates" | "revised" | "restarts", number>;
  approximate_total: number | null;
  bookmark?: string;
  /** If the source has `partitions` or a `parent`. */
  parts?: { complete: number; incomplete: { part: string; reason: string }[]; unnamed: number };
  evidence: {
    /** The evidence that closed each obligation, or null while it is open. */
    proof: Record<"start" | "pages" | "gaps" | "end" | "count" | "identity", string | null>;
    end: string | null;
    checks: string[];
    assumptions: string[];
    doubts: string[];
    source_digest: string;
  };
}

/** What may be claimed, for a whole chain of tool calls. */
export interface Coverage {
  complete: boolean;
  reason: string;
  statement: string;
  distinct: number;
  cause?: string;
  authoritative?: boolean;
  fallback?: string;
  scope?: Scope;
  /** For a wrapped tool, what the verdict rests on and could not be checked. */
  assumptions?: string[];
}

/** For the model, whose own mistakes come back as `error`. */
export type ToolResult =
  | { error: { code: string; message: string; hint?: string }; coverage?: undefined; result?: unknown }
  | {
      error?: undefined;
      coverage: Coverage;
      next_cursor: string | null;
      items: unknown[];
      /** From a wrapped tool that gave no list, in place of `items`: what it returned. */
      result?: unknown;
      /** From a wrapped tool: text that stood around its records. */
      context?: Record<string, string>;
      /** From the paging tool; the rest are from the scan tool. */
      approximate_total?: number | null;
      any?: "yes" | "no" | "unknown";
      matches?: number;
      /** Of `matches`, `items` and the groups' counts. */
      certainty?: "exact" | "at_least" | "unknown";
      totals?: Record<string, { value: unknown; certainty: "exact" | "at_least" | "at_most" | "unknown" }>;
      /** Records that were passed over, by the field that was null or missing. */
      blank?: Record<string, number>;
      undecided?: number;
      groups?: { value: unknown; count: number; totals?: Record<string, unknown> }[];
      other_groups?: number;
      seen?: Record<string, unknown[]>;
    };

/** The result of the compact tool `sources`. */
export interface SourcesResult {
  sources: { name: string; description: string; fields: string[] | null; params: Record<string, unknown> }[];
  unlisted?: number;
  other_names?: string[];
}

/** A tool as MCP describes one. */
export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  /** A wrapped tool's paging tool has none. */
  outputSchema: Record<string, unknown>;
  annotations: { readOnlyHint: boolean };
}
