//! A grants file: which origins sources may reach, with which credentials, for which callers.

use crate::files::{read_text, unusable};
use crate::http::Grant;
use anyhow::Result;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grants {
    version: Option<u32>,
    /// For the local user, and for those whom an issuer vouches for.
    #[serde(default)]
    pub grants: Vec<Grant>,
    #[serde(default)]
    pub callers: BTreeMap<String, Caller>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Caller {
    /// The variable that holds the token by which this caller signs in.
    pub token_env: String,
    pub grants: Vec<Grant>,
}

impl Grants {
    pub fn read(path: &Path) -> Result<Self> {
        let mut file: Self =
            toml::from_str(&read_text(path, 1 << 20)?).map_err(|error| unusable(path, error))?;
        if file.version.is_some_and(|version| version != 1) {
            return Err(unusable(path, "this release reads `version = 1`."));
        }
        for grant in
            file.grants.iter_mut().chain(file.callers.values_mut().flat_map(|caller| &mut caller.grants))
        {
            grant.origin = origin(&grant.origin).ok_or_else(|| {
                unusable(
                    path,
                    format!("`{}` is not an origin, such as https://api.example.com.", grant.origin),
                )
            })?;
            grant.ca_file = grant.ca_file.as_ref().map(|ca_file| path.with_file_name("").join(ca_file));
        }
        for (name, caller) in &mut file.callers {
            caller.grants.iter_mut().for_each(|grant| grant.holder.caller = name.clone());
        }
        Ok(file)
    }

    /// The local user has no name. A caller who is not listed has no grants.
    pub fn of(&self, caller: &str) -> &[Grant] {
        let listed = self.callers.get(caller).map_or(&[][..], |caller| &caller.grants);
        if caller.is_empty() { &self.grants } else { listed }
    }
}

/// In the form that the component gives a source's origin.
fn origin(text: &str) -> Option<String> {
    let text = text.trim().trim_end_matches('/').to_lowercase();
    let (scheme, host) =
        text.split_once("://").filter(|(_, host)| !host.is_empty() && !host.contains(['/', '?', '@']))?;
    let usual_port = [("http", ":80"), ("https", ":443")].into_iter().find(|(known, _)| *known == scheme)?.1;
    Some(format!("{scheme}://{}", host.strip_suffix(usual_port).unwrap_or(host)))
}
