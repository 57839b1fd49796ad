//! The providers that have a preset, by their hosts.

use super::infer::Clues;
use super::parameter::{Parameter, Role, with_role};
use super::plan::{Basis, Plan};
use super::words::among;
use crate::prelude::*;
use crate::source::preset_keys;
use crate::source::schema::Table;
use serde_json::Value;

/// A host or its parent domain, a part of the path, the preset, and the parameters or fields of which
/// an operation needs one to page in that preset's way. `-` stands for no sign of paging at all.
const PROVIDERS: [(&str, &str, &str, &str); 17] = [
    ("api.github.com", "/search/", "github-search", "perpage"),
    ("api.github.com", "", "github", "perpage link truncated -"),
    ("api.stripe.com", "", "stripe", "startingafter nextpage nextpageurl"),
    ("slack.com", "", "slack", "cursor"),
    ("gitlab.com", "", "gitlab", "perpage"),
    ("graph.microsoft.com", "/delta", "graph-delta", "odatadeltalink"),
    ("graph.microsoft.com", "", "graph", "odatanextlink"),
    ("management.azure.com", "", "azure-arm", "nextlink"),
    ("googleapis.com", "", "google", "nextpagetoken"),
    ("api.openai.com", "", "openai", "after"),
    ("api.hubapi.com", "", "hubspot", "after"),
    ("api.notion.com", "", "notion", "startcursor"),
    ("twilio.com", "", "twilio", "nextpageuri nextpageurl"),
    ("zendesk.com", "", "zendesk", "pageafter aftercursor"),
    ("myshopify.com", "", "shopify", "limit"),
    ("okta.com", "", "okta", "after"),
    ("atlassian.net", "/rest/api/", "jira-offset", "startat"),
];

/// The plan, and the preset's keys, for an operation that pages as its provider usually does.
pub fn recognise(hosts: &[String], path: &str, clues: &Clues) -> Option<(Plan, Table)> {
    let fits = |(domain, part, _, signs): &&(&str, &str, &str, &str)| {
        let is_within = |host: &String| {
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let shows_a_sign = || {
            clues.parameters.iter().any(|parameter| among(signs, &parameter.plain_name()))
                || clues.envelope.fields.iter().any(|field| among(signs, &field.name))
                || among(signs, "-")
                    && clues.parameters.iter().all(|parameter| parameter.role == Role::Filter)
        };
        hosts.iter().any(is_within) && path.contains(part) && shows_a_sign()
    };
    let (_, _, name, _) = PROVIDERS.iter().find(fits)?;
    let keys = preset_keys(name).ok()?;
    let paging = keys.get("paging")?;
    let mut plan = Plan::new(Basis::Preset(name));
    plan.driven
        .extend(["param", "size_param"].iter().filter_map(|key| paging.get(key)?.as_str().map(Into::into)));
    // A walk trusts a preset's Link header, but tests a source's own. Some lists page and send none.
    let relies_on_header = paging["style"] == "link" && paging.get("next").is_none();
    if relies_on_header && clues.envelope.field("link").is_none() {
        plan.set("style", "link".into());
    }
    let usual = paging.get("size").and_then(Value::as_u64);
    match with_role(clues.parameters, Role::Size).filter(|_| usual.is_some()) {
        Some(size) if paging["size_param"] != *size.name => plan = plan.sized_by(Some(size)),
        Some(size) => plan
            .keys
            .extend(size.maximum().filter(|most| Some(*most) < usual).map(|most| ("size", most.into()))),
        None => {}
    }
    let is_sized = |parameter: &Parameter| paging["size_param"] == *parameter.name;
    if usual.is_some()
        && !plan.has("size")
        && (plan.has("size_param") || !clues.parameters.iter().any(is_sized))
    {
        plan.set("size", false.into());
    }
    Some((plan, keys))
}
