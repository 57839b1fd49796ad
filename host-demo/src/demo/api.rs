//! The demo's help desk: 4,823 tickets, paged by offset, on loopback.

use crate::loopback::Loopback;
use anyhow::Result;
use axum::http::StatusCode;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const TICKETS: u64 = 4823;
const ESCALATED: u64 = 4801;
const CUSTOMERS: [&str; 6] = ["Acme", "Globex", "Hooli", "Initech", "Stark", "Wayne"];
const PAGE: usize = 100;
/// While the desk is busy, this many of the oldest tickets go before every eighth request.
const DELETED_AT_ONCE: usize = 3;

#[derive(Default)]
pub struct Desk {
    pub tickets: Vec<Value>,
    pub busy: bool,
    pub deleted: usize,
    requests: usize,
}

pub struct Api {
    pub origin: String,
    desk: Arc<Mutex<Desk>>,
    _server: Loopback,
}

impl Api {
    pub fn start() -> Result<Self> {
        let desk =
            Arc::new(Mutex::new(Desk { tickets: (1..=TICKETS).map(ticket).collect(), ..Desk::default() }));
        let served = desk.clone();
        let server = Loopback::serve(0, move |target| {
            (StatusCode::OK, served.lock().unwrap_or_else(PoisonError::into_inner).page(target).to_string())
        })?;
        Ok(Self { origin: format!("http://{}", server.address), desk, _server: server })
    }

    pub fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The last customer comes only late in the list, with the largest refunds.
fn ticket(id: u64) -> Value {
    let (customer, cents) = if id > 4700 { (5, 20_000 + id * 37 % 9000) } else { (id % 5, id * id % 4999) };
    json!({
        "id": id, "subject": format!("Ticket {id}"), "escalated": id == ESCALATED,
        "customer": CUSTOMERS[customer as usize], "refund": format!("{}.{:02}", cents / 100, cents % 100),
    })
}

impl Desk {
    fn page(&mut self, url: &str) -> Value {
        self.requests += 1;
        if self.busy && self.requests.is_multiple_of(8) {
            self.deleted += self.tickets.drain(..DELETED_AT_ONCE).count();
        }
        let offset = url.split(['?', '&']).find_map(|pair| pair.strip_prefix("offset=")?.parse().ok());
        let page: Vec<_> = self.tickets.iter().skip(offset.unwrap_or(0)).take(PAGE).collect();
        json!({"tickets": page, "total": self.tickets.len()})
    }
}
