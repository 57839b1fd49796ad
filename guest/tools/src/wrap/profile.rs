//! Profiles: what is known of a server's tools from its own source. docs/wrap.md has their keys.

use super::words;
use lastpage_author::trying::bind;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, plain};
use lastpage_source::schema::Table;
use lastpage_source::{Error, merge_value, read_table};
use serde_json::{Value, json};

const BUILT_IN: [(&str, &str); 6] = [
    ("atlassian", include_str!("../../profiles/atlassian.toml")),
    ("aws-iam", include_str!("../../profiles/aws-iam.toml")),
    ("github", include_str!("../../profiles/github.toml")),
    ("gitlab", include_str!("../../profiles/gitlab.toml")),
    ("notion", include_str!("../../profiles/notion.toml")),
    ("slack", include_str!("../../profiles/slack.toml")),
];

/// What a profile may say of a tool, each with a value of its type.
const OWN_KEYS: &str = r#"{"reads":true,"wrap":true,"reports_failures":true,"size":"","cursor_pattern":"",
    "positions":[],"filters":[],"reshapes":[],"defaults":[]}"#;
/// These mean what they do in a source file.
const SOURCE_KEYS: [&str; 12] = [
    "records", "records_optional", "id", "revisions", "total", "total_estimate", "cap", "kind", "excludes",
    "fields", "rules", "paging",
];
pub const CURSOR_HOLE: &str = "{cursor}";

#[derive(Default)]
pub struct Profile {
    /// None for a file of the user's, and for no profile at all.
    pub name: Option<&'static str>,
    keys: Value,
}

impl Profile {
    /// `wanted` is the name of a built-in profile, or the text of a file.
    pub fn choose(wanted: Option<&str>, server: &str) -> Result<Self, Error> {
        let mut built_in = BUILT_IN.iter().map(|(name, text)| Self::read(Some(name), text));
        match wanted {
            None => {
                let fits =
                    |profile: &Self| words(&profile.keys["servers"]).any(|name| plain(name) == plain(server));
                Ok(built_in.find_map(|profile| profile.ok().filter(fits)).unwrap_or_default())
            }
            Some(text) if text.contains(['=', '{', '\n']) => Self::read(None, text).and_then(Self::checked),
            Some(name) => {
                let names = BUILT_IN.map(|(name, _)| name);
                let at = names.iter().position(|known| plain(known) == plain(name));
                let unknown =
                    || wrong(format!("There is no profile or file `{name}`. {}", advice(name, &names)));
                at.and_then(|at| built_in.nth(at)).ok_or_else(unknown)?
            }
        }
    }

    fn read(name: Option<&'static str>, text: &str) -> Result<Self, Error> {
        Ok(Self { name, keys: read_table(text).map_err(|error| wrong(error.message))?.into() })
    }

    fn checked(self) -> Result<Self, Error> {
        check_names(&self.keys, "", &["version", "servers", "all", "tools"])?;
        if self.keys.get("version").is_some_and(|version| version != 1) {
            return Err(wrong("`version`: this release reads version 1.".into()));
        }
        let tools = &self.keys["tools"];
        if !tools.is_null() && !tools.is_object() {
            return Err(wrong("`tools`: write a table for each tool, as in `[tools.list_users]`.".into()));
        }
        let tools =
            tools.as_object().into_iter().flatten().map(|(name, keys)| (format!("tools.{name}."), keys));
        for (place, keys) in tools.chain([("all.".into(), &self.keys["all"])]) {
            check_tool(keys, &place)?;
        }
        Ok(self)
    }

    /// The keys for all tools, under those for this one.
    pub fn of(&self, tool: &str) -> Value {
        let mut keys = json!({});
        for more in [&self.keys["all"], &self.keys["tools"][tool]].into_iter().filter(|it| it.is_object()) {
            merge_value(&mut keys, more.clone());
        }
        keys
    }
}

/// The source keys of a tool's profile, for a query with these arguments.
pub fn source_keys(profile: &Value, arguments: &Table) -> Value {
    let mut keys = json!({"swallows_errors": profile["reports_failures"] != true});
    for key in SOURCE_KEYS.into_iter().filter(|key| !profile[key].is_null()) {
        keys[key] = profile[key].clone();
    }
    let applies = |default: &&Value| !words(&default["unless"]).any(|name| arguments.contains_key(name));
    let defaults = profile["defaults"].as_array().into_iter().flatten().filter(applies);
    let excludes =
        words(&profile["excludes"]).chain(defaults.flat_map(|default| words(&default["excludes"])));
    keys["excludes"] = excludes.collect();
    keys
}

fn wrong(message: String) -> Error {
    Error::new("bad_profile", message)
}

fn check_names(keys: &Value, place: &str, known: &[&str]) -> Result<(), Error> {
    if !keys.is_null() && !keys.is_object() {
        return Err(wrong(format!("`{}`: it must be a table.", place.trim_end_matches('.'))));
    }
    let unknown =
        keys.as_object().into_iter().flat_map(Table::keys).find(|key| !known.contains(&key.as_str()));
    unknown.map_or(Ok(()), |key| {
        Err(wrong(format!("`{place}{key}`: there is no such key. {}", advice(key, known))))
    })
}

fn check_tool(keys: &Value, place: &str) -> Result<(), Error> {
    let own = read_table(OWN_KEYS)?;
    let known: Vec<_> = own.keys().map(String::as_str).chain(SOURCE_KEYS).collect();
    check_names(keys, place, &known)?;
    let differs = |given: &Value, sample| core::mem::discriminant(given) != core::mem::discriminant(sample);
    if let Some((key, sample)) =
        own.iter().find(|(key, sample)| keys.get(key).is_some_and(|it| differs(it, sample)))
    {
        return Err(wrong(format!("`{place}{key}`: write it in the form `{key} = {sample}`.")));
    }
    if keys["cursor_pattern"]
        .as_str()
        .is_some_and(|pattern| pattern.find(CURSOR_HOLE).is_none_or(|at| at == 0))
    {
        return Err(wrong(format!(
            "`{place}cursor_pattern`: write the text before the cursor, then `{CURSOR_HOLE}`."
        )));
    }
    for default in keys["defaults"].as_array().into_iter().flatten() {
        check_names(default, &format!("{place}defaults."), &["unless", "excludes"])?;
    }
    let mut source = source_keys(keys, &Table::new());
    source["url"] = "https://tool.invalid/".into();
    bind(&source).map(drop).map_err(|error| wrong(error.message.replacen('`', &format!("`{place}"), 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_profiles_pass_the_checks_of_a_file() {
        for (name, text) in BUILT_IN {
            assert_eq!(Profile::choose(Some(text), "").err(), None, "{name}");
        }
    }
}
