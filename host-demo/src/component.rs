//! Loads the embedded component and calls it. What the calls take and give is in wit/lastpage.wit.

use crate::log::Log;
use anyhow::{Context as _, Result, anyhow};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use wasmtime::component::{Component, ComponentType, Linker, Lower, ResourceAny};
use wasmtime::{Store, StoreContextMut, StoreLimits, StoreLimitsBuilder};

#[allow(missing_docs, reason = "generated from the WIT")]
pub mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "lastpage" });
}

pub use bindings::exports::lastpage::paging::engine::{Entry, Error, Event, Item, Request, Response, Step};
use bindings::exports::lastpage::paging::engine::{Guest, GuestRun};

static COMPILED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/lastpage.cwasm"));
const TICK: Duration = Duration::from_millis(250);

/// What one run of the component may use.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// The most that its memory may grow to.
    pub memory_bytes: usize,
    /// Of computing between two steps.
    pub step_time: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { memory_bytes: 3 << 30, step_time: Duration::from_secs(120) }
    }
}

/// The time as the component sees it.
pub trait Clock: Send + Sync {
    /// Since the Unix epoch.
    fn wall(&self) -> Duration;
    /// Since any fixed moment. It never goes back.
    fn steady(&self) -> Duration;
}

struct SystemClock(Instant);

impl Clock for SystemClock {
    fn wall(&self) -> Duration {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
    }

    fn steady(&self) -> Duration {
        self.0.elapsed()
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

pub struct Surroundings {
    clock: Arc<dyn Clock>,
    limits: StoreLimits,
}

/// The WebAssembly component that holds all the logic. Load it once: clones are cheap, and threads can
/// share it.
///
/// Most programs only pass it to [`Source::read`](crate::Source::read). The methods that take and give
/// JSON text are the functions of `wit/lastpage.wit`, for a host that does its own I/O.
#[derive(Clone)]
pub struct Engine {
    linked: bindings::LastpagePre<Surroundings>,
    clock: Arc<dyn Clock>,
    bounds: Bounds,
    /// For the walks and tools that are made with this engine.
    pub(crate) log: Log,
}

impl Engine {
    /// Links the component, which was compiled to machine code with this crate.
    pub fn load() -> Result<Self> {
        Self::link().map_err(fault)
    }

    fn link() -> wasmtime::Result<Self> {
        let engine = wasmtime::Engine::new(wasmtime::Config::new().epoch_interruption(true))?;
        let ticking = engine.weak();
        std::thread::spawn(move || {
            while ticking.upgrade().inspect(wasmtime::Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        });
        // SAFETY: build.rs made these bytes with this version of wasmtime.
        let component = unsafe { Component::deserialize(&engine, COMPILED)? };
        let mut linker = Linker::new(&engine);
        type Context<'a> = StoreContextMut<'a, Surroundings>;
        linker.instance("wasi:clocks/wall-clock@0.2.0")?.func_wrap("now", |store: Context, (): ()| {
            let now = store.data().clock.wall();
            Ok((Datetime { seconds: now.as_secs(), nanoseconds: now.subsec_nanos() },))
        })?;
        linker
            .instance("wasi:clocks/monotonic-clock@0.2.0")?
            .func_wrap("now", |store: Context, (): ()| {
                Ok((store.data().clock.steady().as_nanos() as u64,))
            })?;
        linker.instance("wasi:random/random@0.2.0")?.func_wrap(
            "get-random-bytes",
            |_, (length,): (u64,)| {
                let mut bytes = vec![0; usize::try_from(length)?];
                getrandom::fill(&mut bytes).map_err(wasmtime::Error::msg)?;
                Ok((bytes,))
            },
        )?;
        let linked = bindings::LastpagePre::new(linker.instantiate_pre(&component)?)?;
        Ok(Self {
            linked,
            clock: Arc::new(SystemClock(Instant::now())),
            bounds: Bounds::default(),
            log: Log::default(),
        })
    }

    /// The same engine with another clock, for a simulation.
    pub fn with_clock(&self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self.clone() }
    }

    /// The same engine with other limits for each run.
    pub fn with_bounds(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    pub(crate) fn with_log(self, log: &Log) -> Self {
        Self { log: log.clone(), ..self }
    }

    pub(crate) fn allow_a_step(&self, store: &mut Store<Surroundings>) {
        store.set_epoch_deadline(self.bounds.step_time.div_duration_f64(TICK) as u64 + 1);
    }

    /// The interfaces that the component imports.
    pub fn imports(&self) -> Vec<String> {
        let kind = self.linked.instance_pre().component().component_type();
        kind.imports(self.linked.engine()).map(|(name, _)| name.to_owned()).collect()
    }

    /// Each call gets an instance of its own, so a trap ends nothing else.
    fn call<T>(
        &self,
        function: impl FnOnce(&Guest, &mut Store<Surroundings>) -> wasmtime::Result<Result<T, Error>>,
    ) -> Result<(T, Instance)> {
        let Instance { mut store, exports } = self.instantiate()?;
        let value =
            function(exports.lastpage_paging_engine(), &mut store).map_err(fault)?.map_err(Refusal::from)?;
        Ok((value, Instance { store, exports }))
    }

    pub(crate) fn instantiate(&self) -> Result<Instance> {
        let limits = StoreLimitsBuilder::new()
            .memory_size(self.bounds.memory_bytes)
            .trap_on_grow_failure(true)
            .build();
        let mut store = Store::new(self.linked.engine(), Surroundings { clock: self.clock.clone(), limits });
        store.limiter(|surroundings| &mut surroundings.limits);
        self.allow_a_step(&mut store);
        let advice = "each run reserves a little over 4 GiB of address space, which `ulimit -v` must allow";
        let exports = self.linked.instantiate(&mut store).map_err(fault).context(advice)?;
        Ok(Instance { store, exports })
    }

    fn start(&self, start: impl FnOnce(&Guest, &mut Store<Surroundings>) -> Started) -> Result<Run> {
        let (handle, instance) = self.call(start)?;
        Ok(Run { engine: self.clone(), handle, instance, start: None })
    }

    fn start_abortable(&self, start: Starter, options: &str) -> Result<Run> {
        let run = self.start(|guest, store| start(guest, store, options))?;
        Ok(Run { start: Some((start, options.into())), ..run })
    }

    /// Checks a source, and gives its name, origin, auth and tools.
    pub fn describe(&self, source: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_describe(store, source, options))?.0)
    }

    /// Gives the definitions of the tools for several sources.
    pub fn describe_tools(&self, sources: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_describe_tools(store, sources, options))?.0)
    }

    /// Says which source a tool call is for, or answers it.
    pub fn route_call(&self, sources: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_route_call(store, sources, options))?.0)
    }

    /// Chooses which of another server's tools can be wrapped.
    pub fn wrap_tools(&self, tools: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_wrap_tools(store, tools, options))?.0)
    }

    /// Says whether a draft answer claims more than a report supports.
    pub fn check_answer(&self, report: &str, answer: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_check_answer(store, report, answer))?.0)
    }

    /// Gives the built-in providers.
    pub fn presets(&self) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_presets(store).map(Ok))?.0)
    }

    /// Walks a source, and emits each record once. The result is the report.
    pub fn collect(&self, source: &str, options: &str) -> Result<Run> {
        let source = source.to_owned();
        self.start_abortable(
            Arc::new(move |guest, store, options| guest.call_collect(store, &source, options)),
            options,
        )
    }

    /// Divides a walk into shares for several machines.
    pub fn plan(&self, source: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_plan(store, source, options))?.0)
    }

    /// Joins the shares' records and results into one report.
    pub fn merge(&self, source: &str, options: &str) -> Result<Run> {
        self.start(|guest, store| guest.call_merge(store, source, options))
    }

    /// Walks a source, and compares it with a trusted export.
    ///
    /// The run keeps the manifest, so a large one is best handed over as a `String`.
    pub fn verify(&self, source: &str, manifest: impl Into<String>, options: &str) -> Result<Run> {
        let (source, manifest) = (source.to_owned(), manifest.into());
        self.start_abortable(
            Arc::new(move |guest, store, options| guest.call_verify(store, &source, &manifest, options)),
            options,
        )
    }

    /// Checks that a receipt's verdict follows from its exchanges.
    pub fn replay(&self, options: &str) -> Result<Run> {
        self.start(|guest, store| guest.call_replay(store, options))
    }

    /// Compares two receipts, and emits a line for each difference.
    pub fn diff(&self, options: &str) -> Result<Run> {
        self.start(|guest, store| guest.call_diff(store, options))
    }

    /// Reads JSON Lines, and emits CSV.
    pub fn to_csv(&self, options: &str) -> Result<Run> {
        self.start(|guest, store| guest.call_to_csv(store, options))
    }

    /// Answers one call of a source's paging or scan tool.
    pub fn call_tool(&self, source: &str, options: &str) -> Result<Run> {
        let source = source.to_owned();
        self.start_abortable(
            Arc::new(move |guest, store, options| guest.call_call_tool(store, &source, options)),
            options,
        )
    }

    /// Probes a live URL, and writes a source for it.
    pub fn init(&self, source: &str, options: &str) -> Result<Run> {
        self.start(|guest, store| guest.call_init(store, source, options))
    }

    /// Writes a source for each list in an OpenAPI description.
    pub fn init_openapi(&self, document: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_init_openapi(store, document, options))?.0)
    }

    /// Tests a source against its live API.
    pub fn doctor(&self, source: &str, options: &str) -> Result<Run> {
        self.start(|guest, store| guest.call_doctor(store, source, options))
    }
}

pub struct Instance {
    pub store: Store<Surroundings>,
    pub exports: bindings::Lastpage,
}

type Started = wasmtime::Result<Result<ResourceAny, Error>>;
/// Starts one operation, with these options.
type Starter = Arc<dyn Fn(&Guest, &mut Store<Surroundings>, &str) -> Started + Send + Sync>;

/// One operation, in an instance of its own. It does no I/O, and asks for each [`Step`] instead.
pub struct Run {
    engine: Engine,
    handle: ResourceAny,
    instance: Instance,
    /// How it was started, if it can give a result after a trap.
    start: Option<(Starter, String)>,
}

impl Run {
    fn call<T>(
        &mut self,
        method: impl FnOnce(GuestRun, &mut Store<Surroundings>, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let Instance { store, exports } = &mut self.instance;
        self.engine.allow_a_step(store);
        method(exports.lastpage_paging_engine().run(), store, self.handle).map_err(fault)
    }

    /// Takes the outcome of the last step, or at first `Proceed`, and gives the next step.
    pub fn advance(&mut self, event: &Event) -> Result<Step> {
        self.call(|run, store, handle| run.call_advance(store, handle, event))
    }

    /// Lets the run go on while the fetch that it has just asked for is under way. Gives its number.
    pub fn defer(&mut self) -> Result<u32> {
        self.call(|run, store, handle| run.call_defer(store, handle))
    }

    /// Hands in the outcome of a deferred fetch, during a `Wait`.
    pub fn settle(&mut self, fetch: u32, event: &Event) -> Result<()> {
        self.call(|run, store, handle| run.call_settle(store, handle, fetch, event))
    }

    /// After a trap: a run that only reports it. `progress` is the fields of a `progress` entry.
    pub fn abort(self, progress: &str) -> Option<Self> {
        drop(self.instance);
        let (start, options) = self.start?;
        let mut options: Value = serde_json::from_str(&options).ok()?;
        options["aborted"] = serde_json::from_str(progress).unwrap_or(json!({}));
        self.engine.start(|guest, store| start(guest, store, &options.to_string())).ok()
    }
}

pub fn fault(error: wasmtime::Error) -> anyhow::Error {
    match (error.downcast_ref(), error.root_cause().to_string()) {
        (Some(wasmtime::Trap::Interrupt), _) => anyhow!("the component took too long over one step"),
        (_, cause) if cause.contains("growing memory") => {
            anyhow!("the component needs more memory than --max-memory allows")
        }
        (_, cause) => anyhow!("the component failed: {cause}"),
    }
}

/// A mistake of the user's, as opposed to a failure of ours.
#[derive(Debug, serde::Deserialize)]
pub struct Refusal {
    /// A word to match on, such as `bad_usage`.
    pub code: String,
    /// What is wrong, for people.
    pub message: String,
}

impl Refusal {
    /// One with the code `bad_usage`.
    pub fn usage(message: impl Into<String>) -> anyhow::Error {
        Self { code: "bad_usage".into(), message: message.into() }.into()
    }
}

impl From<Error> for Refusal {
    fn from(Error { code, message }: Error) -> Self {
        Self { code, message }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
