//! The commands and their flags.

use crate::commands::{completions, doctor, init, jobs, login, receipts};
use crate::csv::Format;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

const EXIT_CODES: &str = "Exit codes: 0 complete or clean, 3 incomplete, 4 a check found a fault, 2 bad usage or \
                          source file, 1 anything else.";

/// Pages through any API and proves whether the results are complete.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The most memory that the component may use for one run
    #[arg(
        long,
        global = true,
        env = "LASTPAGE_MAX_MEMORY",
        value_name = "MIB",
        default_value_t = 3072,
        help_heading = "Limits"
    )]
    #[arg(value_parser = clap::value_parser!(u16).range(8..=4096))]
    pub max_memory: u16,
    #[command(flatten)]
    pub log: Logging,
}

#[derive(Subcommand)]
pub enum Command {
    /// See the main job on a built-in API, with no set-up
    Demo,
    /// Stand before an MCP server, and give its lists small pages, a scan and a verdict
    Wrap(crate::wrap::Wrap),
    /// Write a source file for a live URL, or one for each list in an OpenAPI description
    Init(init::Init),
    /// Test sources against their live APIs: would they work on the second page?
    Doctor(doctor::Doctor),
    /// Sign in to a source whose credential is OAuth2, in a browser or by a device code
    Login(login::Login),
    /// Write every record as JSON Lines, then say whether that was all of them
    #[command(after_help = "Examples:
  lastpage collect tickets.toml --out tickets.jsonl --report report.json
  lastpage collect https://api.github.com/repos/rust-lang/log/tags --preset github
  lastpage collect https://api.example.com/items --style cursor --next meta.next --param cursor")]
    Collect(Collect),
    /// Count, list, total or sort the records that match, and say how exact each figure is
    #[command(after_help = "Examples:
  lastpage scan tickets.toml --where priority=urgent --group-by status
  lastpage scan invoices.toml --group-by customer --aggregate 'sum(amount)' --order-by '-sum(amount)' --limit 3
  lastpage scan users.toml --related 'id not in members.toml:user_id' --select login")]
    Scan(Scan),
    /// Compare a walk with a trusted export
    #[command(
        after_help = "Example:\n  lastpage verify tickets.toml --manifest export.csv --exported-at 2026-01-05T10:00:00Z"
    )]
    Verify(Verify),
    /// Check a receipt offline: do its records and its verdict follow from its exchanges?
    #[command(
        after_help = "Exit codes: 0 they do, and it is complete; 3 they do, and it is not; 4 they do not."
    )]
    Replay {
        /// The folder that `collect --receipt` wrote
        receipt: PathBuf,
    },
    /// Compare two receipts of one list, and say which differences are certain
    Diff(receipts::Diff),
    /// Check whether a draft answer claims more than a report supports
    CheckAnswer(CheckAnswer),
    /// Run walks in the background, and through crashes
    #[command(subcommand)]
    Jobs(jobs::Jobs),
    /// Serve each source as two agent tools, over MCP
    Mcp(Mcp),
    /// List the built-in providers, or show the keys that one supplies
    Presets { name: Option<String> },
    /// Print the JSON Schema of source files, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Completions),
}

#[derive(Args)]
#[command(next_help_heading = "Log")]
pub struct Logging {
    /// Log each request, retry and repair
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// How to write the log, on stderr
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
pub struct Collect {
    /// Write the records here instead of to stdout
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Write the report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Save progress here; the same command then goes on where it stopped
    #[arg(long, value_name = "FILE", requires = "out")]
    pub checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint although the credential has changed: it is the same account's
    #[arg(long, requires = "checkpoint")]
    pub same_account: bool,
    /// Write a new folder from which somebody else can check the verdict
    #[arg(long, value_name = "FOLDER")]
    pub receipt: Option<PathBuf>,
    /// How to write the records
    #[arg(long, default_value = "jsonl", ignore_case = true)]
    pub format: Format,
    #[command(flatten)]
    pub walk: Walk,
}

#[derive(Args)]
pub struct Scan {
    /// FIELD=VALUE; also != < <= > >=, ~ (contains), ^= (starts with), "FIELD in A,B", "FIELD not in A,B",
    /// FIELD? (exists) and !FIELD?. Repeat for "and"
    #[arg(long = "where", value_name = "CONDITION")]
    pub conditions: Vec<String>,
    /// At least one of these must hold too. Repeat for "or"
    #[arg(long, value_name = "CONDITION")]
    pub any_of: Vec<String>,
    /// "FIELD in FILE:KEY" or "FIELD not in FILE:KEY": among the KEY values of another source, or not
    #[arg(long, value_name = "RELATION")]
    pub related: Vec<String>,
    /// List every match, with these fields
    #[arg(long, value_name = "FIELDS")]
    pub select: Vec<String>,
    /// Sort the items by a field, or the groups by a key, a total or count. A leading - reverses
    #[arg(long, value_name = "TERMS", allow_hyphen_values = true)]
    pub order_by: Vec<String>,
    /// Show at most this many items or groups [default: every item; 50 groups]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: Option<u32>,
    /// Count the matches by these fields, or by day(FIELD), week(FIELD), month(FIELD) or year(FIELD)
    #[arg(long, value_name = "FIELDS")]
    pub group_by: Vec<String>,
    /// sum(FIELD), avg(FIELD), min(FIELD), max(FIELD) or count_distinct(FIELD)
    #[arg(long, value_name = "TOTALS")]
    pub aggregate: Vec<String>,
    /// Exit 4 if any record matches
    #[arg(long, value_parser = ["none"], ignore_case = true)]
    pub expect: Option<String>,
    /// With csv, write the groups, or else the selected items, or else the count and totals
    #[arg(long, default_value = "jsonl", ignore_case = true)]
    pub format: Format,
    #[command(flatten)]
    pub walk: Walk,
}

#[derive(Args)]
pub struct Verify {
    /// The export: CSV, JSON, JSON Lines, or one id a line
    #[arg(long, value_name = "FILE")]
    pub manifest: PathBuf,
    /// The manifest's id column, if it is not named like the source's id
    #[arg(long, value_name = "NAME")]
    pub id_column: Vec<String>,
    /// Compare only these columns; with no value, ids alone
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', num_args = 0..=1)]
    pub compare: Option<Vec<String>>,
    /// When the export was taken. Records created or updated later are excused
    #[arg(long, value_name = "TIME")]
    pub exported_at: Option<String>,
    /// The field that holds such a time [default: created_at, updated_at and the like]
    #[arg(long, value_name = "FIELD", requires = "exported_at")]
    pub changed_at: Vec<String>,
    /// Ids that are known to differ, in any form that a manifest can have
    #[arg(long, value_name = "FILE")]
    pub known_changes: Option<PathBuf>,
    /// Write the comparison and the walk's report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub walk: Walk,
}

#[derive(Args)]
pub struct CheckAnswer {
    /// A report of `collect`, or a result of a tool or of `scan`
    #[arg(long, value_name = "FILE")]
    pub report: PathBuf,
    /// The draft answer; - reads it from stdin
    #[arg(allow_hyphen_values = true)]
    pub text: String,
}

#[derive(Args)]
pub struct Mcp {
    /// Source files, or folders of them
    #[arg(required = true, value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    /// Serve three tools for all the sources, `sources`, `list` and `scan`, instead of two for each
    #[arg(long)]
    pub compact: bool,
    /// Write optional arguments as optional, for clients that mishandle nullable types
    #[arg(long)]
    pub plain_schemas: bool,
    /// Pages that a model may take for one query before it pauses [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub pages_per_turn: Option<u32>,
    /// Answer within this time; a longer scan goes on by cursor [default: 35s]
    #[arg(long, value_name = "TIME")]
    pub call_time: Option<String>,
    /// Serve Streamable HTTP at /mcp instead of stdio. A bare port binds loopback
    #[arg(long, value_name = "ADDRESS")]
    pub http: Option<String>,
    /// A Host header to accept besides loopback
    #[arg(long, value_name = "HOST", requires = "http")]
    pub allow_host: Vec<String>,
    /// A browser origin to accept
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    pub allow_origin: Vec<String>,
    /// Let in anybody who has a token from this OAuth authorization server
    #[arg(long, value_name = "URL", requires_all = ["http", "audience"])]
    pub issuer: Option<String>,
    /// This server's URL as clients know it, which their tokens must name
    #[arg(long, value_name = "URL", requires = "issuer")]
    pub audience: Option<String>,
    /// A scope that clients are told to ask for, and that their tokens must have
    #[arg(long, value_name = "NAME", requires = "issuer")]
    pub scope: Vec<String>,
    /// Honour earlier cursors although a credential has changed: it is the same account's
    #[arg(long)]
    pub same_account: bool,
    /// The origins that sources may reach and their credentials, for each caller
    #[arg(long, value_name = "FILE")]
    pub grants: Option<PathBuf>,
}

#[derive(Args)]
pub struct Walk {
    /// A source file (TOML or JSON), or a URL
    pub source: String,
    /// A value for one of the source's `params`
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    pub arguments: Vec<String>,
    /// Take credentials from this file alone, and reach only its origins
    #[arg(long, value_name = "FILE")]
    pub grants: Option<PathBuf>,
    /// Stop after this many pages [default: 100000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Limits")]
    pub max_pages: Option<u64>,
    /// Stop after this many records [default: 10000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Limits")]
    pub max_records: Option<u64>,
    /// Stop after this long, such as 30s or 5m [default: 1h; for a job, 7d]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub max_time: Option<String>,
    #[command(flatten)]
    pub keys: Keys,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "With a URL instead of a source file")]
pub struct Keys {
    /// A built-in provider; see `lastpage presets`
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// Where the record list is [default: the only list]
    #[arg(long, value_name = "PATH")]
    pub records: Option<String>,
    /// What tells records apart [default: id]
    #[arg(long, value_name = "PATH")]
    pub id: Option<String>,
    /// cursor, link, keyset, offset, page or none [default: link]
    #[arg(long)]
    pub style: Option<String>,
    /// Where the next cursor or link is [default: the Link header]
    #[arg(long, value_name = "PATH")]
    pub next: Option<String>,
    /// The parameter that carries the cursor, key, offset or page number
    #[arg(long, value_name = "NAME")]
    pub param: Option<String>,
    /// The parameter that sets the page size
    #[arg(long, value_name = "NAME")]
    pub size_param: Option<String>,
    /// The page size
    #[arg(long, value_name = "N")]
    pub size: Option<u64>,
    /// A header for every request
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE")]
    pub headers: Vec<String>,
    /// The environment variable that holds a bearer token
    #[arg(long, value_name = "VARIABLE")]
    pub auth_env: Option<String>,
    /// Any other source key, such as total=meta.count or auth.type=basic
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}
