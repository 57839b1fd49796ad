//! Signs a person in: by authorization code with PKCE (RFC 7636), or by device code (RFC 8628).

use super::server::{Reply, fields_of};
use super::{Client, number};
use crate::auth::{Scheme, private};
use crate::cache::Entry;
use crate::credential::Session;
use crate::digest::sha256;
use crate::message::Failure;
use crate::redact::Role;
use lastpage_cipher::encode;
use lastpage_formats::prelude::*;
use lastpage_formats::to_json;
use serde_json::{Value, json};

const DEVICE_CODE: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// RFC 8628 gives this as the pause between polls, and as what `slow_down` adds to it.
const POLL_S: u64 = 5;
const USUAL_CODE_LIFETIME_S: u64 = 600;

/// The result has the `subject`, if the server named one, and says whether the login `lasts` beyond its first token.
pub async fn login(session: &Session, by_device_code: bool) -> Result<String, Failure> {
    if session.auth.scheme != Scheme::Oauth2 || session.auth.exchanges() {
        return Err(Failure::credential("a login needs `auth` of type `oauth2`, without `exchange`".into()));
    }
    let mut client = Client::new(session).await?;
    let reply = if by_device_code { by_device(&mut client).await? } else { by_browser(&mut client).await? };
    let mut entry = Entry::open(session, &client.entry_name(), true).await?;
    entry.content = json!({"login": encode(&session.random::<16>())});
    client.keep(&mut entry, &reply, true).await?;
    let subject = client.server.shown(entry.content["subject"].as_str().unwrap_or(""));
    Ok(to_json(&json!({"subject": subject, "lasts": entry.content["refresh"].is_string()})))
}

fn granted(reply: Reply) -> Result<Value, Failure> {
    match reply {
        Reply::Granted(reply) => Ok(reply),
        Reply::Refused { message, .. } => Err(Failure::credential(message)),
    }
}

async fn by_browser(client: &mut Client<'_>) -> Result<Value, Failure> {
    let (session, auth) = (client.session, &client.session.auth);
    let mut address = client.server.endpoint("authorization_endpoint").await?;
    let redirect = session.host.ask("listen", "").await?.unwrap_or_default();
    let (state, verifier) = (encode(&session.random::<16>()), encode(&session.random::<32>()));
    let mut query = vec![
        ("response_type", "code".into()),
        ("client_id", auth.client_id.clone().unwrap_or_default()),
        ("redirect_uri", redirect.clone()),
        ("state", state.clone()),
        ("code_challenge", encode(&sha256(&verifier))),
        ("code_challenge_method", "S256".into()),
    ];
    query.extend(client.wishes());
    // OpenID Connect gives a refresh token only where it has asked for consent.
    if auth.scope.as_ref().is_some_and(|scope| scope.contains("offline_access"))
        && address.get("prompt").is_none()
    {
        query.push(("prompt", "consent".into()));
    }
    query.iter().for_each(|(name, value)| address.add(name, value));
    session.host.ask("show", &to_json(&json!({"url": address.to_string()}))).await?;
    // Any page can make a browser call the host, so only a call with our `state` counts.
    let callback = loop {
        let callback = fields_of(&session.host.ask("callback", "").await?.unwrap_or_default());
        if callback["state"] == *state {
            break callback;
        }
    };
    if let (Some(named), Some(issuer)) = (callback["iss"].as_str(), &auth.issuer)
        && named.trim_end_matches('/') != issuer.trim_end_matches('/')
    {
        return Err(Failure::credential("the browser came back from another issuer".into()));
    }
    let Some(code) = callback["code"].as_str() else {
        return granted(client.server.refusal(&callback, "it gave no code"));
    };
    session.conceal(code, Role::Private);
    let mut form = vec![
        ("grant_type", "authorization_code".into()),
        ("code", code.into()),
        ("redirect_uri", redirect),
        ("code_verifier", verifier),
    ];
    form.extend(auth.resource.clone().map(|resource| ("resource", resource)));
    granted(client.server.post("token_endpoint", &form).await?)
}

async fn by_device(client: &mut Client<'_>) -> Result<Value, Failure> {
    let (session, wishes) = (client.session, client.wishes());
    let offer = granted(client.server.post("device_authorization_endpoint", &wishes).await?)?;
    let names = ["verification_uri_complete", "verification_uri", "verification_url"];
    let url = names.iter().find_map(|name| private(offer[name].as_str()?));
    let (Some(url), Some(code), Some(device)) =
        (url, offer["user_code"].as_str(), offer["device_code"].as_str())
    else {
        return Err(Failure::credential("the authorization server gave no code to enter".into()));
    };
    session.conceal(device, Role::Private);
    session
        .host
        .ask("show", &to_json(&json!({"url": url.to_string(), "code": client.server.shown(code)})))
        .await?;
    let mut form = vec![("grant_type", DEVICE_CODE.into()), ("device_code", device.into())];
    form.extend(session.auth.resource.clone().map(|resource| ("resource", resource)));
    let mut pause_s = number(&offer["interval"]).unwrap_or(POLL_S).clamp(1, 60);
    let mut left_s = number(&offer["expires_in"]).unwrap_or(USUAL_CODE_LIFETIME_S);
    while left_s > 0 {
        session.host.wait(pause_s * 1000).await?;
        left_s = left_s.saturating_sub(pause_s);
        match client.server.post("token_endpoint", &form).await {
            Ok(Reply::Refused { error, .. }) if error == "authorization_pending" => {}
            Ok(Reply::Refused { error, .. }) if error == "slow_down" => pause_s += POLL_S,
            Err(failure) if matches!(failure.code.as_str(), "network" | "timeout") => pause_s += POLL_S,
            reply => return granted(reply?),
        }
    }
    Err(Failure::credential("the code expired before it was entered".into()))
}
