//! Loads the embedded component and calls it. This library exists for the `lastpage` command and
//! its tests; the stable interface is wit/lastpage.wit.

#![doc(hidden)]

use anyhow::Result;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use wasmtime::component::{Component, ComponentType, Linker, Lower, ResourceAny};
use wasmtime::{Store, StoreContextMut, StoreLimits, StoreLimitsBuilder};

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "lastpage" });
}

use bindings::exports::lastpage::paging::engine::Guest;
pub use bindings::exports::lastpage::paging::engine::{Entry, Error, Event, Item, Request, Response, Step};

static COMPILED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/lastpage.cwasm"));
const MOST_MEMORY: usize = 3 << 30;

/// The time as the component sees it.
pub trait Clock: Send + Sync {
    fn wall(&self) -> Duration;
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

struct Surroundings {
    clock: Arc<dyn Clock>,
    limits: StoreLimits,
}

#[derive(Clone)]
pub struct Engine {
    linked: bindings::LastpagePre<Surroundings>,
    clock: Arc<dyn Clock>,
}

impl Engine {
    pub fn load() -> Result<Self> {
        Self::link().map_err(fault)
    }

    fn link() -> wasmtime::Result<Self> {
        let engine = wasmtime::Engine::default();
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
        Ok(Self { linked, clock: Arc::new(SystemClock(Instant::now())) })
    }

    pub fn with_clock(&self, clock: Arc<dyn Clock>) -> Self {
        Self { linked: self.linked.clone(), clock }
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
        let limits = StoreLimitsBuilder::new().memory_size(MOST_MEMORY).build();
        let mut store = Store::new(self.linked.engine(), Surroundings { clock: self.clock.clone(), limits });
        store.limiter(|surroundings| &mut surroundings.limits);
        let exports = self.linked.instantiate(&mut store).map_err(fault)?;
        let value =
            function(exports.lastpage_paging_engine(), &mut store).map_err(fault)?.map_err(Refusal::from)?;
        Ok((value, Instance { store, exports }))
    }

    pub fn describe(&self, source: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_describe(store, source, options))?.0)
    }

    pub fn check_answer(&self, report: &str, answer: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_check_answer(store, report, answer))?.0)
    }

    pub fn presets(&self) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_presets(store).map(Ok))?.0)
    }

    pub fn collect(&self, source: &str, options: &str) -> Result<Run> {
        self.call(|guest, store| guest.call_collect(store, source, options)).map(Run)
    }

    pub fn verify(&self, source: &str, manifest: &str, options: &str) -> Result<Run> {
        self.call(|guest, store| guest.call_verify(store, source, manifest, options)).map(Run)
    }

    pub fn call_tool(&self, source: &str, options: &str) -> Result<Run> {
        self.call(|guest, store| guest.call_call_tool(store, source, options)).map(Run)
    }

    pub fn init(&self, source: &str, options: &str) -> Result<Run> {
        self.call(|guest, store| guest.call_init(store, source, options)).map(Run)
    }

    pub fn init_openapi(&self, document: &str, options: &str) -> Result<String> {
        Ok(self.call(|guest, store| guest.call_init_openapi(store, document, options))?.0)
    }

    pub fn doctor(&self, source: &str, options: &str) -> Result<Run> {
        self.call(|guest, store| guest.call_doctor(store, source, options)).map(Run)
    }
}

struct Instance {
    store: Store<Surroundings>,
    exports: bindings::Lastpage,
}

pub struct Run((ResourceAny, Instance));

impl Run {
    pub fn advance(&mut self, event: &Event) -> Result<Step> {
        let (handle, Instance { store, exports }) = &mut self.0;
        exports.lastpage_paging_engine().run().call_advance(store, *handle, event).map_err(fault)
    }
}

fn fault(error: wasmtime::Error) -> anyhow::Error {
    anyhow::anyhow!("the component failed: {}", error.root_cause())
}

/// A mistake of the user's, as opposed to a failure of ours.
#[derive(Debug, serde::Deserialize)]
pub struct Refusal {
    pub code: String,
    pub message: String,
}

impl Refusal {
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
