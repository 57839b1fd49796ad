//! Reads one response: as a reply, as a page of records, and for what stands around the records.
//! Nothing here compares two responses, or says anything of the walk as a whole.

mod body;
pub mod envelope;
pub mod fault;
pub mod page;
pub(crate) mod pattern;
pub mod position;
pub mod print;
pub mod reply;
pub mod session;
pub mod token;
