//! AWS keys, from wherever the AWS tools find them.

use anyhow::{Context, Result};
use aws_credential_types::provider::ProvideCredentials;
use serde_json::json;
use std::env;

const MISSING: &str =
    "there are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";

/// The answer to the gate's `aws` question. `region` is empty unless the source names one.
pub fn keys(region: &str) -> Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let config = match region {
            "" => aws_config::from_env().load().await,
            region => aws_config::from_env().region(aws_config::Region::new(region.to_owned())).load().await,
        };
        let keys =
            config.credentials_provider().context(MISSING)?.provide_credentials().await.context(MISSING)?;
        // Keys in the environment go before any profile.
        let profile = env::var_os("AWS_ACCESS_KEY_ID")
            .is_none()
            .then(|| env::var("AWS_PROFILE").unwrap_or("default".into()));
        let found = json!({
            "access_key_id": keys.access_key_id(),
            "secret_access_key": keys.secret_access_key(),
            "session_token": keys.session_token(),
            "region": config.region().map(ToString::to_string),
            "profile": profile,
        });
        Ok(found.to_string())
    })
}
