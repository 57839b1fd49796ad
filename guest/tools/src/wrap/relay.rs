//! Makes a tool look like an API. A request's query holds the paging arguments, and the call adds the
//! model's own, which therefore never pass through a URL.

use super::{Tool, result};
use core::cell::RefCell;
use core::pin::Pin;
use lastpage_formats::address::Address;
use lastpage_formats::json::splice;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::plain;
use lastpage_formats::to_json;
use lastpage_source::schema::Table;
use lastpage_walk::run::{Event, Io, Relay, Request, Response, Step};

const MOST_RESULT_BYTES: u64 = 64 << 20;
/// The header that holds a page size which the walk must not vary.
pub const FIXED_SIZE: &str = "lastpage-size";
/// For a size that the tool insists on, where the request names none.
const USUAL_SIZE: u64 = 20;

pub struct Calls {
    pub tool: Tool,
    pub filters: Table,
    /// The arguments and result of the search's latest call. If the walk begins with that very call, it
    /// is not made twice. No later request is ever answered so, since a second look must be a new one.
    latest: RefCell<Option<(String, Response)>>,
}

impl Calls {
    pub fn new(tool: Tool, filters: Table) -> Self {
        Self { tool, filters, latest: RefCell::default() }
    }

    /// All of a call's arguments, as JSON. None if the schema does not allow this paging.
    pub fn arguments(&self, paging: &[(String, String)]) -> Option<String> {
        let (signature, mut arguments) = (&self.tool.signature, to_json(&self.filters));
        for argument in signature.paging() {
            let is_the_size = signature.size.as_ref().is_some_and(|size| size.name == argument.name);
            // A link spells its parameters in the API's way.
            let given = paging.iter().find(|(name, _)| plain(name) == plain(&argument.name));
            let text = match given {
                Some((_, text)) => text.clone(),
                None if !argument.is_required => continue,
                None if is_the_size => argument.nearest(USUAL_SIZE).to_string(),
                None if argument.counts().is_none() => String::new(),
                None => return None,
            };
            arguments = splice(&arguments, &[&argument.name], Some(&argument.write(&text)?));
        }
        Some(arguments)
    }

    /// Calls the tool, and gives its result as it was sent. `io` leads straight to the host.
    pub async fn call(&self, io: &Io, arguments: &str, timeout_ms: u64) -> Event {
        let (method, url, body) = ("POST".into(), self.tool.url(), Some(arguments.into()));
        let request =
            Request { method, url, headers: Vec::new(), body, timeout_ms, max_body_bytes: MOST_RESULT_BYTES };
        io.ask(Step::Fetch(request)).await
    }

    pub fn keep(&self, arguments: String, response: Response) {
        self.latest.replace(Some((arguments, response)));
    }
}

impl Relay for Calls {
    fn fetch<'a>(&'a self, io: &'a Io, request: Request) -> Pin<Box<dyn Future<Output = Event> + 'a>> {
        Box::pin(async move {
            let mut paging: Vec<_> = Address::parse(&request.url).iter().flat_map(Address::pairs).collect();
            let fixed = request
                .headers
                .iter()
                .find(|(name, _)| name == FIXED_SIZE)
                .zip(self.tool.signature.size.as_ref());
            paging.extend(fixed.map(|((_, size), argument)| (argument.name.clone(), size.clone())));
            let latest = self.latest.take();
            let Some(arguments) = self.arguments(&paging) else {
                let body = Some("The tool's schema does not allow this position or size.".into());
                return Event::Response(Response { status: 400, headers: Vec::new(), body });
            };
            if let Some((_, response)) = latest.filter(|(earlier, _)| *earlier == arguments) {
                return Event::Response(response);
            }
            match self.call(io, &arguments, request.timeout_ms).await {
                Event::Response(sent) => Event::Response(result::response(&self.tool, &sent)),
                other => other,
            }
        })
    }
}
