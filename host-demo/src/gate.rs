//! Calls the component's gate, in an instance that runs no engine.

use crate::component::bindings::exports::lastpage::paging::gate::GuestCredential;
pub use crate::component::bindings::exports::lastpage::paging::gate::{Need, Question};
use crate::component::{Instance, Surroundings, fault};
use crate::{Engine, Error, Event, Refusal, Request, Response};
use anyhow::Result;
use wasmtime::Store;
use wasmtime::component::ResourceAny;

/// One credential. After an error, which is a trap, it is of no more use.
pub struct Gate {
    engine: Engine,
    instance: Instance,
    handle: ResourceAny,
}

#[derive(Clone, Copy)]
pub struct Task(ResourceAny);

impl Gate {
    pub fn open(engine: &Engine, settings: &str) -> Result<Self> {
        let mut instance = engine.instantiate()?;
        let opened = instance.exports.lastpage_paging_gate().call_open(&mut instance.store, settings);
        let handle = opened.map_err(fault)?.map_err(Refusal::from)?;
        Ok(Self { engine: engine.clone(), instance, handle })
    }

    fn call<T>(
        &mut self,
        method: impl FnOnce(GuestCredential, &mut Store<Surroundings>, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let Instance { store, exports } = &mut self.instance;
        self.engine.allow_a_step(store);
        method(exports.lastpage_paging_gate().credential(), store, self.handle).map_err(fault)
    }

    pub fn renew(&mut self) -> Result<Task> {
        self.call(|gate, store, handle| gate.call_renew(store, handle)).map(Task)
    }

    pub fn login(&mut self, by_device_code: bool) -> Result<Task> {
        self.call(|gate, store, handle| gate.call_login(store, handle, by_device_code)).map(Task)
    }

    /// The task is dropped with its last need.
    pub fn advance(&mut self, Task(task): Task, event: &Event) -> Result<Need> {
        let Instance { store, exports } = &mut self.instance;
        self.engine.allow_a_step(store);
        let need =
            exports.lastpage_paging_gate().task().call_advance(&mut *store, task, event).map_err(fault)?;
        if matches!(need, Need::Done(_) | Need::Failed(_)) {
            task.resource_drop(store).map_err(fault)?;
        }
        Ok(need)
    }

    pub fn identity(&mut self) -> Result<Option<String>> {
        self.call(|gate, store, handle| gate.call_identity(store, handle))
    }

    pub fn sign(&mut self, request: &Request) -> Result<Result<Request, Error>> {
        self.call(|gate, store, handle| gate.call_sign(store, handle, request))
    }

    pub fn refused(&mut self, token: u32, retries: u32) -> Result<bool> {
        self.call(|gate, store, handle| gate.call_refused(store, handle, token, retries))
    }

    pub fn redact(&mut self, response: &Response) -> Result<Response> {
        self.call(|gate, store, handle| gate.call_redact(store, handle, response))
    }

    pub fn hide(&mut self, message: &str) -> Result<String> {
        self.call(|gate, store, handle| gate.call_hide(store, handle, message))
    }
}
