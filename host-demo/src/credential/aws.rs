//! AWS keys, from wherever the AWS tools find them.

use crate::http::sdk::{self, Timeouts};
use anyhow::{Context, Result};
use aws_credential_types::provider::ProvideCredentials;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use serde_json::json;
use std::env;

const MISSING: &str =
    "there are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";

/// The answer to the gate's `aws` question. `region` is empty unless the source names one.
pub fn keys(region: &str) -> Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let found = runtime.block_on(async {
        let loader = aws_config::from_env().http_client(http_client_fn(|settings, _| {
            let timeouts =
                Timeouts { connect: settings.connect_timeout(), read: settings.read_timeout(), whole: None };
            SharedHttpConnector::new(Connector(timeouts))
        }));
        let config = match region {
            "" => loader.load().await,
            region => loader.region(aws_config::Region::new(region.to_owned())).load().await,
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
    });
    // A request that the SDK has given up on must not be waited for.
    runtime.shutdown_background();
    found
}

/// Reaches STS, SSO, and the services that give a container or an instance its keys.
#[derive(Debug)]
struct Connector(Timeouts);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let timeouts = self.0;
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            // No request for keys has a body that streams.
            let request = request.map(|body| body.bytes().unwrap_or_default().to_vec());
            let sent = tokio::task::spawn_blocking(move || sdk::send(request, timeouts)).await;
            // The SDK tries again after a timeout or a fault of the network.
            let response = sent.map_err(|error| ConnectorError::other(error.into(), None))?.map_err(
                |error| match error {
                    ureq::Error::Timeout(_) => ConnectorError::timeout(error.into()),
                    _ => ConnectorError::io(error.into()),
                },
            )?;
            HttpResponse::try_from(response.map(Into::into))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}
