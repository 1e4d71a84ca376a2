//! How often an image was ever pulled from Docker Hub. No other registry says.

use serde::Deserialize;
use url::Url;

use super::{
    Found, Lookup, Trouble,
    service::{JSON, Service},
};
use crate::net::Net;

pub const API: &str = "https://hub.docker.com";

pub struct DockerHub {
    service: Service,
}

impl DockerHub {
    pub fn new(net: &Net, base: &Url) -> Self {
        Self { service: Service::counter(net, base, API) }
    }

    /// `repository` is `NAMESPACE/NAME`.
    pub async fn pulls(&self, repository: &str) -> Result<Lookup<u64>, Trouble> {
        #[derive(Deserialize)]
        struct Counted {
            pull_count: u64,
        }
        let url = self.service.url(["v2", "repositories"].into_iter().chain(repository.split('/')).chain([""]));
        let response = self.service.get(url, JSON, None).await?;
        Ok(response.lookup(match response.found::<Counted>()? {
            Found::New(counted) => Found::New(counted.pull_count),
            _ => Found::Missing,
        }))
    }
}
