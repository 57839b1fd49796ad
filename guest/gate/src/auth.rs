//! The `auth` table of a source or a grant. It says where a credential is, and never holds one.

use lastpage_formats::address::Address;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::{advice, plain};
use serde::{Deserialize, Serialize};

/// The keys from `token_url` on are left out when unset, since older hosts do not know them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"bearer\", env = \"API_TOKEN\" }")]
pub struct Auth {
    #[serde(rename = "type")]
    pub scheme: Scheme,
    pub env: Option<String>,
    pub command: Option<Vec<String>>,
    pub name: Option<String>,
    pub prefix: Option<String>,
    pub username: Option<String>,
    pub service: Option<String>,
    pub region: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorization_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audience: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_env: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum Scheme {
    #[default]
    Bearer,
    Basic,
    Header,
    Query,
    Sigv4,
    Oauth2,
}

impl TryFrom<String> for Scheme {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let words = ["bearer", "basic", "header", "query", "sigv4", "oauth2"];
        let schemes = [Self::Bearer, Self::Basic, Self::Header, Self::Query, Self::Sigv4, Self::Oauth2];
        let found = words.iter().position(|word| *word == plain(&typed)).map(|at| schemes[at]);
        found.ok_or_else(|| format!("`{typed}` is not a choice. {}", advice(&typed, &words)))
    }
}

impl Auth {
    /// A key that does not fit the type, and what is wrong with it.
    pub fn mistake(&self) -> Option<(&'static str, &'static str)> {
        let lacks = |key: &Option<String>, why| key.is_none().then_some(("auth", why));
        let oauth_keys = [&self.token_url, &self.issuer, &self.client_id, &self.scope, &self.refresh_env];
        match self.scheme {
            Scheme::Oauth2 => self.oauth_mistake(),
            _ if oauth_keys.iter().any(|key| key.is_some()) || self.exchange.is_some() => {
                Some(("auth.type", "it has keys of OAuth2, so write `type = \"oauth2\"`"))
            }
            Scheme::Sigv4 => lacks(&self.service, "sigv4 needs `service`, such as \"s3\""),
            Scheme::Header => lacks(&self.name, "it needs `name`, the header's name"),
            Scheme::Query => lacks(&self.name, "it needs `name`, the query parameter's name"),
            Scheme::Bearer | Scheme::Basic => None,
        }
    }

    fn oauth_mistake(&self) -> Option<(&'static str, &'static str)> {
        let addresses = [
            ("auth.token_url", &self.token_url),
            ("auth.issuer", &self.issuer),
            ("auth.authorization_url", &self.authorization_url),
            ("auth.device_url", &self.device_url),
        ];
        let exposed =
            addresses.iter().find(|(_, url)| url.as_deref().is_some_and(|url| private(url).is_none()));
        if let Some((key, _)) = exposed {
            Some((key, "write a whole address that starts with https://, or with http:// on loopback"))
        } else if self.token_url.is_none() && self.issuer.is_none() {
            Some(("auth", "oauth2 needs `token_url`, or `issuer` to find it by"))
        } else if self.client_id.is_none() {
            Some(("auth", "oauth2 needs `client_id`"))
        } else if self.exchanges() && self.refresh_env.is_some() {
            Some((
                "auth.refresh_env",
                "it does not go with `exchange`, which gives each caller their own token",
            ))
        } else {
            None
        }
    }

    pub(crate) fn exchanges(&self) -> bool {
        self.exchange == Some(true)
    }
}

/// The address, if a secret may be sent there.
pub fn private(url: &str) -> Option<Address> {
    Address::parse(url).ok().filter(|address| address.is_private() && !address.has_login())
}
