//! A source, from a file or from flags, and what the component says that it needs.

use crate::cli::Keys;
use crate::files::read_text;
use crate::grants::Grants;
use crate::http::{Client, Grant, only_get};
use crate::{Engine, Refusal};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Beside source files, it holds the `auth` of those that have none.
pub const SHARED_AUTH: &str = "shared.auth";

/// Where a list is and how it pages, as a source file says it.
///
/// A source is trusted like a shell script, since it may name a token command. Run other people's
/// under grants.
#[derive(Clone)]
pub struct Source {
    pub(crate) text: String,
    pub(crate) about: Description,
    /// The options that every operation on this source takes.
    options: Value,
    pub(crate) folder: PathBuf,
    pub(crate) file: Option<PathBuf>,
    pub(crate) engine: Engine,
}

#[derive(Clone, Deserialize)]
pub struct Description {
    pub name: String,
    pub origin: String,
    auth: Option<Value>,
    ca_file: Option<PathBuf>,
    rollout: String,
    pub listing: Value,
    pub resolved: Value,
    pub written_secret: Option<String>,
}

impl Source {
    /// `place` is a file or a URL.
    pub(crate) fn open(engine: &Engine, place: &str, keys: &Keys) -> Result<Self> {
        if !place.contains("://") {
            if *keys != Keys::default() {
                return Err(Refusal::usage(
                    "Flags such as --preset and --style go with a URL. With a file, write the key in the file.",
                ));
            }
            return Self::read(engine, place);
        }
        let name = place
            .split(['?', '#'])
            .next()
            .and_then(|path| path.split('/').skip(3).filter(|part| !part.is_empty()).last());
        let name = name.map_or("", |name| name.trim_end_matches(".json"));
        Self::parse(engine, name, from_flags(place, keys)?.to_string())
    }

    /// Reads and checks a TOML or JSON file. Unless it has a `name`, it is named after the file.
    pub fn read(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let source = Self::new(engine, read_text(path, 1 << 20)?, &name, Some(path.with_file_name("")))
            .with_context(|| path.display().to_string())?;
        Ok(Self { file: Some(path.into()), ..source })
    }

    /// Checks TOML or JSON text. `name` counts unless the text has one.
    pub fn parse(engine: &Engine, name: &str, text: impl Into<String>) -> Result<Self> {
        Self::new(engine, text.into(), name, None)
    }

    /// Its name in reports, from which its tools take theirs.
    pub fn name(&self) -> &str {
        &self.about.name
    }

    /// `folder` is that of its file, if it has one.
    pub(crate) fn new(engine: &Engine, text: String, name: &str, folder: Option<PathBuf>) -> Result<Self> {
        let shared = folder.as_ref().map(|folder| folder.join(SHARED_AUTH)).filter(|file| file.exists());
        let shared = shared.map(|file| read_text(&file, 1 << 20)).transpose()?;
        let (mut options, folder) = (
            json!({"name": name, "shared_auth": shared, "identifies": true, "shares_limits": true}),
            folder.unwrap_or_default(),
        );
        let mut about: Description = serde_json::from_str(&engine.describe(&text, &options.to_string())?)?;
        let own_switch = format!("LASTPAGE_ROLLOUT_{}", about.name.to_uppercase().replace('-', "_"));
        let switch = [own_switch.as_str(), "LASTPAGE_ROLLOUT"]
            .into_iter()
            .find_map(|name| Some((name, env::var(name).ok().filter(|value| !value.is_empty())?)));
        if let Some((variable, rollout)) = switch {
            options["rollout"] = rollout.into();
            about = serde_json::from_str(
                &engine.describe(&text, &options.to_string()).context(variable.to_owned())?,
            )?;
        }
        Ok(Self { text, about, options, folder, file: None, engine: engine.clone() })
    }

    /// This source's options with `more`, as JSON.
    pub(crate) fn options(&self, more: Value) -> String {
        merged(&self.options, &more).to_string()
    }

    pub(crate) fn connect(&self, grant: Grant) -> Result<Arc<Client>> {
        let client = Client::new(&self.engine, grant)?;
        self.check_credential(&client)?;
        Ok(client.into())
    }

    /// For the local user, under a grants file if there is one.
    pub(crate) fn connect_locally(
        &self,
        grants: Option<&Path>,
        max_time: Option<&str>,
    ) -> Result<Arc<Client>> {
        let grants = grants.map(Grants::read).transpose()?;
        let mut grant = self.grant(grants.as_ref().map(|file| file.of("")))?;
        grant.holder.max_time = max_time.map(Into::into);
        self.connect(grant)
    }

    /// A source that is switched off fetches nothing, and its credential may be gone.
    pub(crate) fn check_credential(&self, client: &Client) -> Result<()> {
        if self.about.rollout == "off" { Ok(()) } else { client.check_credential() }
    }

    /// With `grants`, the source is not trusted, and its own `auth` and `ca_file` count for nothing.
    pub(crate) fn grant(&self, grants: Option<&[Grant]>) -> Result<Grant> {
        let Description { name, origin, auth, ca_file, .. } = &self.about;
        let Some(grants) = grants else {
            let ca_file = ca_file.as_ref().map(|file| self.folder.join(file));
            return Ok(Grant { origin: origin.clone(), auth: auth.clone(), ca_file, ..Grant::default() });
        };
        let granted = grants.iter().find(|grant| grant.origin == *origin).cloned();
        granted.ok_or_else(|| {
            Refusal::usage(format!("`{name}` reaches {origin}, and there is no grant for that origin."))
        })
    }

    /// For a caller who is not known in advance. The source's own credential is the operator's, so
    /// it is never lent. A source that has none needs no grant, nor one that only exchanges the caller's.
    pub(crate) fn grant_to_anyone(&self, grants: Option<&Grants>) -> Result<Grant> {
        let is_open = self.about.auth.is_none() && self.about.written_secret.is_none();
        let exchanges = self.about.auth.as_ref().is_some_and(|auth| auth["exchange"] == true);
        match self.grant(Some(grants.map_or(&[], |file| file.of("")))) {
            Err(_) if (is_open || exchanges) && grants.is_none() => self.grant(None),
            Err(_) if is_open => {
                Ok(Grant { origin: self.about.origin.clone(), methods: only_get(), ..Grant::default() })
            }
            granted => granted,
        }
    }
}

/// The options of both objects, the second's over the first's. A null is not given.
pub fn merged(options: &Value, more: &Value) -> Value {
    let both = [options, more].into_iter().filter_map(Value::as_object).flatten();
    both.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Splits `NAME=VALUE`.
pub fn assignment<'a>(text: &'a str, separator: char, flag: &str) -> Result<(&'a str, &'a str)> {
    let (name, value) = text
        .split_once(separator)
        .ok_or_else(|| Refusal::usage(format!("{flag} takes NAME{separator}VALUE.")))?;
    Ok((name.trim(), value))
}

fn from_flags(url: &str, keys: &Keys) -> Result<Value> {
    let mut source = json!({"url": url});
    let mut set = |names: &[&str], value: Value| {
        let slot = names.iter().fold(&mut source, |table, name| {
            *table = table.as_object().map_or(json!({}), |fields| fields.clone().into());
            &mut table[*name]
        });
        *slot = value;
    };
    let style = keys.style.clone().or_else(|| keys.preset.is_none().then(|| "link".into()));
    if keys.style.is_none() && keys.preset.is_none() && keys.param.is_some() {
        return Err(Refusal::usage("--param needs --style: cursor, keyset, offset or page."));
    }
    let bearer = keys.auth_env.as_ref().map(|variable| json!({"type": "bearer", "env": variable}));
    for (key, value) in [
        ("preset", json!(keys.preset)),
        ("records", json!(keys.records)),
        ("id", json!(keys.id)),
        ("auth", json!(bearer)),
        ("paging.style", json!(style)),
        ("paging.next", json!(keys.next)),
        ("paging.param", json!(keys.param)),
        ("paging.size_param", json!(keys.size_param)),
        ("paging.size", json!(keys.size)),
    ] {
        if !value.is_null() {
            set(&key.split('.').collect::<Vec<_>>(), value);
        }
    }
    for header in &keys.headers {
        let (name, value) = assignment(header, ':', "--header")?;
        set(&["headers", name], value.trim().into());
    }
    for pair in &keys.set {
        let (key, value) = assignment(pair, '=', "--set")?;
        set(
            &key.split('.').collect::<Vec<_>>(),
            serde_json::from_str(value).unwrap_or_else(|_| value.into()),
        );
    }
    Ok(source)
}
